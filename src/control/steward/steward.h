// Decides which nodes of a pool are on, from its queue alone. It places no job: the batch system does that.
// Like the controller it has no I/O, clock or global, so `serve` and `simulate` run the same code.
#pragma once

#include "model/loop/decision.h"
#include "model/pool/queue.h"
#include "model/pool/serving.h"

typedef struct Steward Steward;

// A node as it is now.
typedef struct {
    uint8_t state;  // a NodeState; NODE_ABSENT also if it takes no jobs and that is not ours to change
    bool is_in_use; // by a job, or reserved for one
    bool is_kept;   // it cannot be switched just now
    uint32_t free_cores, free_gpus, free_memory_mib;
} Berth;

// The cluster is borrowed. `idle_timeout_s` is NAN, unless it is to act as a batch system's own power saving
// does: with one timeout, and waking nodes in their order.
Steward *steward_create(const Cluster *cluster, const Serving *serving, double idle_timeout_s);
void steward_destroy(Steward *steward);
// Takes over what another has learned of the nodes of the same names, and of the users.
void steward_inherit(Steward *steward, const Steward *earlier);

// Asks for ACTION_SWITCH_ON and ACTION_SWITCH_OFF. The result is valid until the next step.
const Decisions *steward_step(Steward *steward, double now_s, const Berth *berths, const Queue *queue);

// Whether jobs waited, in the last step, for a node that the power cap had no room for.
bool steward_is_capped(const Steward *steward);

// A node of the cluster with nothing on it.
Berth berth_empty(const Node *node, NodeState state);
