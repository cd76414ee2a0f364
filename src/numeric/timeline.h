// What was going on, and when: the other half of an attribution, beside the meter. A zeroed Timeline is
// empty.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/containers/vec.h"
#include "base/random.h"

// An activity is a path of calls, regions or spans, either running or waiting.
static inline uint32_t activity_of(uint32_t path, bool waits)
{
    return 2 * path + waits;
}

static inline uint32_t activity_path(uint32_t activity)
{
    return activity / 2;
}

static inline bool activity_waits(uint32_t activity)
{
    return activity % 2;
}

typedef struct {
    uint32_t activity;
    float seconds; // summed over threads
    float share_s; // of the slice: its presences' shares add up to its length
    float blur_s;  // a random draw of the error that sampling may have left in `seconds`
} Presence;

typedef struct {
    double start_s, end_s;
    uint32_t end;   // of its presences, which follow those of the slice before
    float others_s; // CPU time of other processes
} Slice;

// Slices follow each other without gaps.
typedef struct {
    VEC(Slice) slices;
    VEC(Presence) presences;
    double grain_s; // nothing shorter can be placed in time; 0 for exact spans
    size_t crowded_at;
    Random random;
} Timeline;

// The last samples of one thread.
typedef struct {
    uint32_t activity, repeats; // no repeats before the first sample
} Trail;

// Each of these adds to the slice that timeline_cut() closes next.
void timeline_add(Timeline *timeline, uint32_t activity, double seconds);
// `seconds` is the part of the sample that lies in this slice, and `apart_s` the time between samples.
void timeline_add_sample(Timeline *timeline, Trail *trail, uint32_t activity, double seconds, double apart_s);
// The slice must not be empty. Memory stays bounded on a long run, since neighbours are joined once there are
// many.
void timeline_cut(Timeline *timeline, double start_s, double end_s);
void timeline_free(Timeline *timeline);

static inline uint32_t slice_first(const Timeline *timeline, size_t slice)
{
    return slice ? timeline->slices.items[slice - 1].end : 0;
}
