// Wakes nodes that the controller sees no need for, for jobs that may need one all the same. Under a limit on
// watts or nodes, they take turns in the room that it leaves. It has no I/O.
#pragma once

#include "model/loop/observation.h"
#include "model/pool/cluster.h"
#include "model/workflow/workflow.h"

typedef struct {
    const Cluster *cluster;
    double power_cap_w, max_nodes; // NAN for none
    uint8_t *states, *turns;       // for each node
} Rousing;

Rousing rousing_create(const Cluster *cluster, double power_cap_w, double max_nodes);
void rousing_free(Rousing *rousing);

void rousing_hear(Rousing *rousing, const Observation *seen);
// Appends the nodes to wake now, and returns how many others the limits keep off.
uint32_t rousing_round(Rousing *rousing, Indices *to_wake);
// Whether the node must not be switched off.
bool rousing_holds(const Rousing *rousing, uint32_t node);
