#include "model/workflow/arrival.h"

void arrivals_free(Arrivals *arrivals)
{
    vec_free(&arrivals->list);
    arena_free(&arrivals->arena);
}

Goal goal_from_start(Goal goal, const Start *start)
{
    goal.deadline_s -= start->delay_s + start->spare_s;
    return goal;
}

void tenants_add(Tenants *tenants, const char *name, uint32_t tasks, const Goal *goal, Start start)
{
    vec_push(&tenants->list, (Tenant){name, *goal, tasks, start, .arrived_s = NAN, .ended_s = NAN,
                                      .stock_s = NAN, .stock_j = NAN});
}

static void share_out(Tenants *tenants, const Account *pool)
{
    double upkeep_j = pool->idle_j + pool->boots_j + pool->own_j - tenants->upkeep_j, tasks_j = 0;
    tenants->upkeep_j += upkeep_j;
    for (size_t i = 0; i < tenants->present.count; i++) {
        const Tenant *tenant = &tenants->list.items[tenants->present.items[i]];
        tasks_j += fmax(tenant->tasks_j - tenant->mark_j, 0);
    }
    for (size_t i = 0; i < tenants->present.count; i++) {
        Tenant *tenant = &tenants->list.items[tenants->present.items[i]];
        tenant->upkeep_j += tasks_j > 0 ? upkeep_j * fmax(tenant->tasks_j - tenant->mark_j, 0) / tasks_j
                                        : upkeep_j / (double)tenants->present.count;
        tenant->mark_j = tenant->tasks_j;
    }
}

void tenants_arrive(Tenants *tenants, uint32_t number, const Account *pool, double now_s)
{
    share_out(tenants, pool);
    tenants->list.items[number].arrived_s = now_s;
    vec_push(&tenants->present, number);
}

void tenants_end(Tenants *tenants, uint32_t number, RunState state, const Account *pool, double now_s)
{
    share_out(tenants, pool);
    tenants->list.items[number].ended_s = now_s;
    tenants->list.items[number].state = state;
    for (size_t i = 0; i < tenants->present.count; i++)
        if (tenants->present.items[i] == number)
            tenants->present.items[i] = tenants->present.items[--tenants->present.count];
}

double tenant_joules(const Tenant *tenant)
{
    return tenant->tasks_j + tenant->upkeep_j;
}

bool tenant_meets_goal(const Tenant *tenant)
{
    Summary alone = {.state = tenant->state,
                     .makespan_s = tenant->ended_s - tenant->arrived_s,
                     .energy.total_j = tenant_joules(tenant)};
    Goal goal = tenant->goal;
    goal.deadline_s -= tenant->start.delay_s;
    return summary_is_within(&alone, goal_allowance(&goal, tenant->stock_s, tenant->stock_j));
}

void tenants_free(Tenants *tenants)
{
    vec_free(&tenants->list);
    vec_free(&tenants->present);
}
