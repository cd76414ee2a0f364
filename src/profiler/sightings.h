// Where a program's threads were seen, and when.
#pragma once

#include "model/profile/call_tree.h"
#include "numeric/timeline.h"

// Until the run is over, a function's name is its offset in its file, in hexadecimal, or "" if that is
// unknown. The timeline's activities are the tree's paths. The tree has all costs but the joules.
typedef struct {
    CallTree tree;
    Timeline timeline;
} Sightings;

#define UNKNOWN_OFFSET UINT64_MAX

uint32_t sightings_function(Sightings *sightings, const char *file, uint64_t offset);
// Gives that much of the open slice to no routine, under that name.
void sightings_add_remainder(Sightings *sightings, const char *name, double seconds);
void sightings_free(Sightings *sightings);
