// Call paths and what each cost. Regions and spans nest as functions do, so all three are "routines" here.
#pragma once

#include <stdbool.h>

#include "base/containers/names.h"
#include "base/containers/pair_numbers.h"

#define RESOLVED_WITHIN 0.25 // of its joules: the widest interval of a routine that counts as resolved
#define UNRANKED (-1)        // not part of an MPI rank
#define ALL_RANKS (-2)

enum {
    MOST_PARTS = 12
};

typedef struct {
    double calls;
    double seconds; // summed over threads
    double joules;
    double flops, bytes, events;
    double parts_j[MOST_PARTS]; // by the profile's components
} Cost;

typedef struct {
    const char *name;
    const char *file; // that holds a function; otherwise ""
    double margin_j;  // half of the 95% interval of its own joules; NAN if they were not fitted at all
} Routine;

typedef struct {
    uint32_t parent; // an earlier path, or NO_INDEX
    uint32_t routine;
    int32_t rank;
    Cost own;
} CallPath;

// A zeroed CallTree is empty.
typedef struct {
    VEC(Routine) routines;
    VEC(CallPath) paths;
    Names texts;
    PairNumbers routine_keys, path_keys;
} CallTree;

// These two find it, or add it. A routine that calls itself stays on its path.
uint32_t tree_routine(CallTree *tree, const char *name, const char *file);
uint32_t tree_path(CallTree *tree, uint32_t parent, uint32_t routine, int32_t rank);
// A path with no parent and no rank, for what lies outside every routine.
uint32_t tree_remainder(CallTree *tree, const char *name);
// Adds the paths of one rank, or of ALL_RANKS. `parts` gives the place in `sum` of each of the other's parts,
// or is NULL if they are the same.
void tree_add(CallTree *sum, const CallTree *other, int32_t rank, bool keeps_ranks, const uint32_t *parts);
void tree_scale_energy(CallTree *tree, double factor);
void tree_free(CallTree *tree);

void cost_add(Cost *sum, const Cost *other);
// Whether the meter tells the routine apart from the others. If not, its joules are a share by time.
bool routine_is_resolved(const Routine *routine, double own_j);
