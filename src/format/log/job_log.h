// The jobs of other tools' logs, in one form. Memory does not grow with their number.
#pragma once

#include "base/containers/pair_numbers.h"
#include "base/containers/spool.h"
#include "base/dates.h"
#include "format/notes.h"
#include "model/loop/observation.h"
#include "model/workflow/workflow.h"

// Seconds that are counted from a run's start do not reach 1973.
#define EARLIEST_DATE_US (100000000 * SECOND_US)

typedef enum {
    JOB_RAN,
    JOB_RUNNING, // when the log ends; it counts up to there
    JOB_CACHED,  // an earlier run did it
    JOB_NOT_RUN, // it still waits, unless its outcome says that it never will run
} JobState;

// One attempt at a task. What the log does not say is NO_TIME, NAN, 0 or NO_INDEX.
typedef struct {
    int64_t submit_us;
    int64_t ready_us; // from when only the batch system held it back
    int64_t start_us, end_us;
    int64_t released_us; // when its children could follow, as after a post script
    Usage usage;
    double billed_j; // what its nodes used while it ran, whoever else was on them
    uint32_t kind, site;
    uint32_t user, account;           // in `owners`
    uint32_t cores, gpus, memory_mib; // reserved, on all its nodes together
    int32_t exit_status;
    uint8_t state;   // a JobState
    uint8_t outcome; // an Outcome
} Job;

// Where jobs ran: a host, or a list of them such as n[1-4].
typedef struct {
    const char *address; // another name for it, or NULL
    uint32_t cores;      // if the log says
    bool does_work;      // false while it has run only what belongs on a submit host
} Site;

typedef enum {
    CLOCK_ZONED,
    CLOCK_LOCAL,    // in a zone that the log does not name
    CLOCK_YEARLESS, // and with no year either
    CLOCK_NONE,     // it has only durations, or counts from its own start
} LogClock;

// The jobs of a run's files, so that one which is in two of them counts once.
typedef struct {
    const char *file;
    bool has_ended;
} Listing;

typedef struct {
    const char *format;
    const char *cpu_field, *cores_field, *host_field; // what that format calls them
    Workflow *workflow;                               // the order of the tasks, or NULL if it is not known
    Names kinds, site_names, owners;
    VEC(Site) sites;
    LogClock clock;
    bool is_shared;    // the scheduler gives other users the rest of a node
    bool has_open_end; // it lists the workflow's manager, which outlives its jobs, but not when that ended
    int64_t first_us, last_us; // of the run
    size_t count, ran, without_cpu, without_cores, without_site, billed;
    Notes notes;

    int64_t last_end_us; // of the job that came last
    Notes gaps[2];       // of CPU time and of hosts, to be told only if other jobs have them
    bool has_several_files;
    PairNumbers listed; // by name, host and start
    VEC(Listing) listings;
    struct CondorJobs *condor; // while event logs are read, since a job may go on in the next file
    Spool spool;
    Arena arena;
} JobLog;

// Reads logs of one run, told apart by content. Release the log even if this fails.
int job_log_read(JobLog *log, const char *const *paths, size_t count, Error *error);
void job_log_free(JobLog *log);

// Jobs come back in order of start, and then those that did not run. The name lasts until the next call.
int job_log_rewind(JobLog *log, Error *error);
// Returns 1, 0 at the end, or -1.
int job_log_next(JobLog *log, Job *job, const char **name, Error *error);
