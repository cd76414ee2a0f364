// HTCondor's job event log, read in pieces of any size, so that it can be followed while it grows. Engines
// and importers share it.
#pragma once

#include <stdbool.h>

#include "base/text.h"
#include "model/loop/observation.h"

// HTCondor's own numbers. Events of other kinds are passed on too, with their job and time.
typedef enum {
    CONDOR_SUBMITTED = 0,
    CONDOR_EXECUTING = 1,
    CONDOR_EVICTED = 4,
    CONDOR_TERMINATED = 5,
    CONDOR_IMAGE_SIZE = 6,
    CONDOR_SHADOW_EXCEPTION = 7,
    CONDOR_ABORTED = 9,
    CONDOR_HELD = 12,
    CONDOR_RELEASED = 13,
    CONDOR_NODE_EXECUTING = 14, // a part of a parallel job
    CONDOR_POST_SCRIPT_ENDED = 16,
    CONDOR_DISCONNECTED = 22,
    CONDOR_RECONNECTED = 23,
    CONDOR_RECONNECT_FAILED = 24,
    CONDOR_PRE_SKIP = 34,
} CondorEventKind;

enum {
    CONDOR_HOLD_OUT_OF_RESOURCES = 34, // the job outgrew its memory or disk
};

// What an event does not say is NAN, 0 or "".
typedef struct {
    uint32_t kind; // a CondorEventKind
    uint32_t cluster, proc, subproc;
    uint32_t line;   // of the event's first line
    int64_t time_us; // by the writer's clock, counted as if that were UTC
    bool has_year, has_zone;

    char dag_node[512];
    char host[256];   // of a submission or execution: the name after the slot's @, its alias, or the address
    char address[64]; // the same host's address, without the port
    char reason[512]; // the first line of other text: why it was held or aborted, or a submission's notes
    bool has_slot;    // the event names a slot, which local and scheduler jobs lack
    int hold_code;
    bool has_exit;
    int32_t exit_status;            // minus the signal, if one ended it
    Usage usage;                    // of this attempt; the bytes are those that HTCondor moved
    double cores, gpus, memory_mib; // as allocated; the memory as requested
} CondorEvent;

// Zeroed but for `path`, which messages name.
typedef struct {
    const char *path;
    uint32_t line; // the last that was complete
    bool in_event;
    CondorEvent event;
    int64_t last_us, years_us; // for dates without a year
    bool saw_leap_day;
    Text partial;
} CondorLog;

// Returns 0 to go on, or -1.
typedef int CondorVisitor(void *context, const CondorEvent *event, Error *error);

// Visits each event that these bytes complete, and keeps the rest for the next call. Dates without a year
// begin in 1972, and go on across New Year. A failure names the line.
int condor_log_feed(CondorLog *log, const char *bytes, size_t length, CondorVisitor *visit, void *context,
                    Error *error);
// For a log that will not grow: takes its last line even without a line ending. If an event is left
// unfinished, `in_event` stays set and `event.line` is where it begins.
int condor_log_end(CondorLog *log, CondorVisitor *visit, void *context, Error *error);
void condor_log_free(CondorLog *log);
// Whether a line is the first of an event.
bool condor_log_begins_event(const char *line);
