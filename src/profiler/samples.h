// Sees where a program that was not rebuilt spends its time, through perf events.
#pragma once

#include "profiler/rings.h"

// A zeroed Samples is closed.
typedef struct {
    Rings rings;
    Unwinder unwinder;
    Sightings functions;
    int64_t period_us, origin_us;
    PairNumbers pids;
    VEC(struct Space) spaces; // for each of those
    Trail *trails;            // for each ring
    int64_t slice_us;         // where the open slice starts
    VEC(struct Overhang) overhangs;
    double busy_cores; // in the last slice
    uint64_t lost;
} Samples;

// Close them even if this fails.
int samples_open(Samples *samples, Objects *objects, int64_t period_us, Error *error);
// Brings the timeline up to that time. Its time 0 is `origin_us`, which must have been set.
void samples_take(Samples *samples, int64_t until_us);
// The same for the last time.
void samples_finish(Samples *samples, int64_t end_us);
// The sightings stay.
void samples_close(Samples *samples);
