#include "engine/slurm/chains.h"

#include <sys/param.h>

static Room wider(Room one, Room other)
{
    return (Room){MAX(one.cores, other.cores), MAX(one.gpus, other.gpus),
                  MAX(one.memory_mib, other.memory_mib)};
}

// One that ends with a parent of the task, or else a new one.
static uint32_t chain_for(Chains *chains, const Graph *graph, const uint32_t *chain_of, uint32_t task)
{
    for (uint32_t i = graph->parents.start[task]; i < graph->parents.start[task + 1]; i++) {
        uint32_t parent = graph->parents.items[i];
        if (chains->list.items[chain_of[parent]].last == parent)
            return chain_of[parent];
    }
    vec_push(&chains->list, (Chain){0});
    return (uint32_t)chains->list.count - 1;
}

void chains_add(Chains *chains, const Graph *graph, Room (*needs)(void *context, uint32_t task),
                void *context)
{
    uint32_t *chain_of = NEW(uint32_t, graph->task_count);
    vec_push(&chains->chain_of, chain_of);
    for (uint32_t i = 0; i < graph->task_count; i++) {
        uint32_t task = graph->order[i];
        chain_of[task] = chain_for(chains, graph, chain_of, task);
        Chain *chain = &chains->list.items[chain_of[task]];
        chain->last = task;
        chains->unopened += graph->needs[task].role == ROLE_SUBFLOW;
        if (graph->needs[task].role != ROLE_WORK)
            continue;
        chains->unfinished += chain->left++ == 0;
        chain->widest = wider(chain->widest, needs(context, task));
    }
}

void chains_finish_task(Chains *chains, uint32_t workflow, const Graph *graph, uint32_t task)
{
    uint32_t *chain = &chains->chain_of.items[workflow][task];
    if (*chain == NO_INDEX)
        return;
    chains->unopened -= graph->needs[task].role == ROLE_SUBFLOW;
    if (graph->needs[task].role == ROLE_WORK)
        chains->unfinished -= --chains->list.items[*chain].left == 0;
    *chain = NO_INDEX;
}

bool chains_is_last_left(const Chains *chains, uint32_t workflow, uint32_t task)
{
    uint32_t chain = chains->chain_of.items[workflow][task];
    return chain != NO_INDEX && chains->list.items[chain].left == 1;
}

Room chains_widest(const Chains *chains)
{
    Room widest = {1, 0, 0};
    for (size_t i = 0; i < chains->list.count; i++)
        if (chains->list.items[i].left)
            widest = wider(widest, chains->list.items[i].widest);
    return widest;
}

void chains_free(Chains *chains)
{
    for (size_t i = 0; i < chains->chain_of.count; i++)
        free(chains->chain_of.items[i]);
    vec_free(&chains->chain_of);
    vec_free(&chains->list);
}
