// What each node's meters said over a short watch.
#pragma once

#include "model/energy/components.h"
#include "model/energy/ledger.h"

typedef struct {
    double seconds;
    Account *accounts;          // for each node; only the total and the basis are filled in
    ComponentTotals components; // in the order of their nodes
} Survey;

// A view, which is not to be released.
ComponentTotals survey_components(const Survey *survey, uint32_t node);

typedef enum {
    PRESENCE_ON,
    PRESENCE_DRAINING,
    PRESENCE_OFF,
    PRESENCE_ABSENT, // from the pool, though not known to be off
} Presence;

// What a pool's node is doing. NAN stands for "not known".
typedef struct {
    Presence state;
    double busy_cores, load, memory_bytes, free_memory_bytes, network_bytes_s;
} NodeStatus;
