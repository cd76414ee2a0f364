// Each meter channel's energy, summed over the nodes that have one of its name.
#pragma once

#include "base/json/json.h"
#include "record/store.h"

typedef struct {
    const char *name, *covers;
    bool counted; // in the run's energy; the others overlap those that are
    uint32_t nodes;
    double joules, modelled_j;
} ComponentSum;

typedef struct {
    VEC(ComponentSum) list; // the counted first, and then by energy
    Arena arena;
} ComponentSums;

// Empty for a run that no meter saw.
int component_sums_read(ComponentSums *sums, StoredRun *run, Error *error);
void component_sums_free(ComponentSums *sums);
Json *component_sum_to_json(const ComponentSum *sum);
