// Plan: a policy turns the knowledge into actions. docs/controller.md shows how to add one.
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

// What the simple policies are made of, in first_fit.c.
// Gives tasks in queue order to open nodes in pool order, until the first in line finds no room.
void first_fit_dispatch(Knowledge *knowledge);
// If tasks wait and nothing is under way, makes the room that the first in line needs, whatever the policy
// prefers. Returns whether it changed anything.
bool unblock_queue(Knowledge *knowledge);
