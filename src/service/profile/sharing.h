// Gives the joules of each channel to the paths that were sighted, in a tree with their real names.
#pragma once

#include "model/profile/profile.h"
#include "numeric/attribution.h"
#include "profiler/objects.h"
#include "profiler/sightings.h"

// One channel of a meter, with its steps on the timeline's clock.
typedef struct {
    uint32_t part; // of the profile, or NO_INDEX
    bool counted;
    double joules; // NAN for what the trace holds
    Trace trace;
} Supply;

typedef struct {
    CallTree *tree;
    Scene scene;
    uint32_t *routines, *paths; // in the tree, for each sighted path
} Sharer;

// `objects` may be NULL if no function was sighted.
Sharer sharer_create(const Sightings *sightings, Objects *objects, CallTree *tree);
void sharer_free(Sharer *sharer);
// It releases the attribution.
void sharer_add(Sharer *sharer, const Supply *supply, Attribution attribution);
// Gives joules to no routine, under that name.
void sharer_set_aside(Sharer *sharer, const Supply *supply, const char *name, double joules);
