// Chooses the channels whose sum is a node's figure, so that overlapping meters are never added.
#pragma once

#include "meter/track.h"

// One channel of a node.
typedef struct {
    const Meter *meter;
    Track *track;
    bool counted;
    bool is_mirror; // it repeats another channel, and is not even shown
} Source;

typedef enum {
    COVERAGE_NONE,  // no channel has measured anything yet
    COVERAGE_GPUS,  // only GPUs, so the rest is modelled
    COVERAGE_PARTS, // processors or rails, and GPUs
    COVERAGE_WHOLE,
} Coverage;

// Sets `counted` and `is_mirror`. `sum` lists the names that the settings want added, up to a NULL; or is
// NULL. If `named`, the node's figure rests on a meter that the settings name.
Coverage coverage_choose(Source *sources, size_t count, const char *const *sum, bool named);
