// Shares a meter's energy among what ran, when the meter is far slower than what it measures.
// docs/reference/profiling.md gives the method.
#pragma once

#include "model/profile/call_tree.h"
#include "numeric/algebra.h"
#include "numeric/timeline.h"
#include "numeric/trace.h"

// Each path ends in a subject (a function, region or span), which is taken to draw the same on every path.
typedef struct {
    const Timeline *timeline;
    const uint32_t *subjects; // for each path
    uint32_t path_count, subject_count;
    double shortest_s; // of the spans, where their edges are known exactly; otherwise 0
} Scene;

typedef struct {
    double margin_j;    // half of a 95% interval
    bool resolved;      // otherwise it got a share, by time, of all that is not resolved
    double above_fit_j; // where the meter was read at its edges: what that gave beyond the fit
} Verdict;

typedef struct {
    double *path_j;
    Verdict *verdicts; // for each subject
    double others_j;   // of other processes, where the meter clearly follows them
    double lag_s;      // of the meter, as fitted
    double scaled_by;  // to meet the total, which a slow meter cuts off a little early or late
} Attribution;

// The parts add up to `total_j`; or if that is NAN, to what the trace holds for the timeline's span.
Attribution attribute(const Algebra *algebra, const Scene *scene, const Trace *trace, double total_j);
// Without a meter: each moment's modelled watts, in equal parts to what ran. Nothing is resolved.
typedef double ModelWatts(const void *context, double busy_cores);
Attribution attribute_by_model(const Scene *scene, ModelWatts *watts, const void *context, double total_j);
void attribution_free(Attribution *attribution);
