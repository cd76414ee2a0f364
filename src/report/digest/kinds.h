// What each kind of task asked for and used.
#pragma once

#include "base/json/json.h"
#include "report/view.h"

// A figure that no attempt gave is NAN.
typedef struct {
    const char *name;
    const char *label; // the end of its name, where that is enough to tell it from the others
    uint32_t kind;
    uint32_t tasks, attempts, wasted_attempts;
    double seconds, core_seconds; // of all attempts; the cores are those requested
    double energy_j, wasted_j;
    double mean_s;          // of a successful attempt
    uint32_t cores;         // the largest request
    double memory_bytes;    // the largest request
    double mean_cores_used; // CPU time over wall time
    double most_cores_used; // by one attempt
    double most_memory_used_bytes;
    bool ran_out_of_memory; // and never succeeded, so its true need is unknown
} KindTotal;

typedef VEC(KindTotal) KindTotals;

// Those that have tasks: the most energy first, or else the most time.
KindTotals kinds_total(const RunView *view, const ViewAttempts *attempts);
// With a margin, such as 0.2, over the most that it used; never more cores than it asked for. 0 if unknown.
uint32_t kind_cores_needed(const KindTotal *kind, double margin);
uint32_t kind_mib_needed(const KindTotal *kind, double margin);
Json *kind_to_json(const KindTotal *kind);

#define DEFAULT_REQUEST_MARGIN 0.2
