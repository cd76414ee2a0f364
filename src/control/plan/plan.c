#include "control/plan/plan.h"

#include <string.h>

#include "base/containers/vec.h"

static void allocate(Plan *plan, uint32_t node_count, uint32_t group_count)
{
    *plan = (Plan){NEW(Window, node_count),
                   NEW(GroupSetting, group_count),
                   MANNER_HASTY,
                   {0, 0},
                   node_count,
                   group_count};
}

void plan_init(Plan *plan, const Pool *pool, uint32_t group_count)
{
    allocate(plan, pool->count, group_count);
    for (uint32_t i = 0; i < pool->count; i++) {
        plan->windows[i] = WINDOW_OPEN;
        plan->settings[pool->hosts[i].group].core_limit = pool->hosts[i].node->cores;
    }
}

void plan_copy(Plan *plan, const Plan *source)
{
    if (!plan->windows)
        allocate(plan, source->node_count, source->group_count);
    memcpy(plan->windows, source->windows, source->node_count * sizeof *plan->windows);
    memcpy(plan->settings, source->settings, source->group_count * sizeof *plan->settings);
    plan->manner = source->manner;
    plan->stagger = source->stagger;
}

bool plan_equal(const Plan *a, const Plan *b)
{
    for (uint32_t i = 0; i < a->node_count; i++)
        if (a->windows[i].from_s != b->windows[i].from_s || a->windows[i].until_s != b->windows[i].until_s)
            return false;
    return memcmp(a->settings, b->settings, a->group_count * sizeof *a->settings) == 0 &&
           stagger_equal(a->stagger, b->stagger) && a->manner.patience == b->manner.patience &&
           a->manner.slow_limit == b->manner.slow_limit && a->manner.rush_limit == b->manner.rush_limit &&
           a->manner.spares_gpus == b->manner.spares_gpus && a->manner.idle_weight == b->manner.idle_weight;
}

void plan_free(Plan *plan)
{
    free(plan->windows);
    free(plan->settings);
    *plan = (Plan){0};
}
