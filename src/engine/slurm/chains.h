// Bounds how many tasks can ever run at once from now on. The graphs are cut into chains, in each of which a
// task waits for the one before, so no more can run than there are chains with work left.
#pragma once

#include "base/containers/vec.h"
#include "model/workflow/graph.h"

typedef struct {
    uint32_t cores, gpus, memory_mib;
} Room;

typedef struct {
    uint32_t last, left; // its last task, and how many are not done
    Room widest;
} Chain;

// A zeroed one is empty.
typedef struct {
    VEC(Chain) list;
    VEC(uint32_t *) chain_of; // for each workflow and task
    uint32_t unfinished;      // chains
    uint32_t unopened;        // subflows that are not done, and may hold anything
} Chains;

// `needs` gives what a task of the graph will ask for.
void chains_add(Chains *chains, const Graph *graph, Room (*needs)(void *context, uint32_t task),
                void *context);
void chains_finish_task(Chains *chains, uint32_t workflow, const Graph *graph, uint32_t task);
// Whether the task is all that its chain has left.
bool chains_is_last_left(const Chains *chains, uint32_t workflow, uint32_t task);
// The most of each resource that a task of an unfinished chain asks for.
Room chains_widest(const Chains *chains);
void chains_free(Chains *chains);
