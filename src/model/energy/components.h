// What each channel of a node's meters saw over a run.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/containers/vec.h"

#define MOST_NODE_WATTS 50000.0 // a reading above this is a fault
#define MISSING_PART "sum"      // as the meter of a channel that the settings' `sum` names and no meter has

typedef struct {
    uint32_t node;
    const char *name;   // of the channel, such as "package-0"
    const char *meter;  // the kind of meter; "model" for what none saw
    const char *covers; // "node", "package", "dram", "gpu", ...
    bool counted;       // it is part of the node's figure; the others overlap those that are
    double joules;      // NAN if it measured nothing
    double modelled_j;  // the part of `joules` that fills gaps
    double peak_watts;
    uint64_t readings;
    uint32_t outages;
    double outage_s;
    const char *fault; // the reason for the last outage, or NULL
} ComponentTotal;

typedef VEC(ComponentTotal) ComponentTotals;

// The part of a node's energy that no meter saw.
static inline ComponentTotal component_of_model(uint32_t node, double joules)
{
    return (ComponentTotal){node, "model", "model", "node", true, joules, joules, .peak_watts = NAN};
}

static inline bool component_is_modelled(const ComponentTotal *total)
{
    return strcmp(total->meter, "model") == 0;
}
