// Plan: a policy turns the knowledge into actions. CONTRIBUTING.md shows how to add one.
#pragma once

#include "control/decide.h"

typedef struct {
    const char *name;
    QueueOrder order;
    // Returns the policy's own state. May be NULL, and so may `destroy`, in which case the state is given to
    // free().
    void *(*create)(Knowledge *knowledge);
    // Called in every step that may start tasks. It acts only through decide.h.
    void (*plan)(Knowledge *knowledge, void *state);
    void (*destroy)(void *state);
} Policy;

// NULL past the last.
const Policy *policy_at(size_t index);

// Whether the adaptive policy has any way to trade time for energy here.
bool adaptive_has_lever(const Knowledge *knowledge);

// What the simple policies are made of, in first_fit.c.
// Gives tasks in queue order to open nodes in pool order, until the first in line finds no room.
void first_fit_dispatch(Knowledge *knowledge);
// Hands tasks to the engine's own queue, for any node, until `most` wait there.
void unpinned_dispatch(Knowledge *knowledge, uint32_t most_waiting);
// Does that with enough to keep every core busy, if the engine has a queue and no limit calls for choosing
// nodes. Returns whether it applies.
bool leave_to_engine(Knowledge *knowledge);
// Keeps the engine's line of brief tasks full, so that no core idles while the next is chosen.
void queue_brief_tasks(Knowledge *knowledge);
// If tasks wait and nothing is under way, makes the room that the first in line needs, whatever the policy
// prefers. Returns whether it changed anything.
bool unblock_queue(Knowledge *knowledge);
