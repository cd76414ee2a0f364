// Which nodes do their work for the least energy, by the settings' figures.
#pragma once

#include "model/pool/cluster.h"

typedef struct {
    uint32_t node;
    double work_per_j; // core-seconds at speed 1, with every core in use; NAN if its watts are assumed
    uint32_t work_rank, idle_rank; // from 1, and shared by equals; 0 if its watts are assumed
} Rank;

// How the nodes of one type differ.
typedef struct {
    uint32_t count; // whose watts are stated
    double least_idle_watts, most_idle_watts, least_busy_watts, most_busy_watts;
    // Half of the nodes picked blindly, as if they were equal, draw this share more than the best half.
    double blind_idle_cost, blind_busy_cost;
} Spread;

// The best first, and the unknown last. A speed that is not stated counts as 1. Release it with free().
Rank *cluster_rank(const Cluster *cluster);
Spread cluster_spread(const Cluster *cluster, uint32_t type);
