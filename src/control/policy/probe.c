// The two policies of Warade et al., "Energy Aware Adaptive Scheduling of Workflows". Once each type of node
// has finished a task, only the type that takes least energy gets more, and the others go off. Until then
// `probe-wait` holds new tasks back, and `probe-run` schedules as usual.
#include "control/policy/policy.h"

typedef struct {
    bool waits, started, chosen;
} Probe;

static void *create_waiting(Knowledge *knowledge)
{
    (void)knowledge;
    return memory_copy(&(Probe){.waits = true}, 1, sizeof(Probe));
}

static void *create_running(Knowledge *knowledge)
{
    (void)knowledge;
    return NEW(Probe, 1);
}

static bool has_finished(const Runtimes *runtimes, uint32_t group)
{
    for (uint32_t kind = 0; kind < runtimes->kinds.count; kind++)
        if (runtimes_cell(runtimes, kind, group)->count > 0)
            return true;
    return false;
}

// Gives a task to each type that has none and has finished none. Returns whether any is still to be timed.
static bool probe_each_type(Knowledge *knowledge, bool *under_way)
{
    const Pool *pool = &knowledge->pool;
    bool *covered = NEW(bool, knowledge->runtimes.groups.count), untimed = false;
    for (uint32_t i = 0; i < pool->count; i++)
        covered[pool->hosts[i].group] |= pool->hosts[i].used.cores > 0;
    for (uint32_t i = 0; i < pool->count; i++) {
        const Host *host = &pool->hosts[i];
        if (host->state != NODE_ON || has_finished(&knowledge->runtimes, host->group))
            continue;
        untimed = true;
        TaskRef ref;
        if (!covered[host->group] && decide_next_task(knowledge, &ref) &&
            pool_admits(pool, host, resources_of(knowledge, ref))) {
            decide_run(knowledge, ref, i, (Why){REASON_PROBE, 0, NO_INDEX});
            covered[host->group] = true;
        }
        *under_way |= covered[host->group];
    }
    free(covered);
    return untimed;
}

static void keep_thriftiest(Knowledge *knowledge)
{
    const Runtimes *runtimes = &knowledge->runtimes;
    Pool *pool = &knowledge->pool;
    knowledge_fit(knowledge);
    uint32_t best = 0;
    double best_joules = INFINITY;
    for (uint32_t group = 0; group < runtimes->groups.count; group++) {
        const Node *node = runtimes->groups.items[group].example;
        double joules = 0;
        for (uint32_t kind = 0; kind < runtimes->kinds.count; kind++)
            joules += runtimes->kinds.items[kind].finished * runtimes_work(runtimes, kind, 0) *
                      runtimes_paces(runtimes, kind)[group] * node->busy_watts / node->cores;
        if (joules < best_joules && has_finished(runtimes, group)) {
            best = group;
            best_joules = joules;
        }
    }
    for (uint32_t i = 0; i < pool->count; i++) {
        pool->hosts[i].open = pool->hosts[i].group == best;
        pool_refresh(pool, &pool->hosts[i]);
        vec_push(&knowledge->touched_nodes, i);
    }
}

static void plan(Knowledge *knowledge, void *state)
{
    Probe *probe = state;
    bool probing = false;
    if (!probe->chosen && !probe_each_type(knowledge, &probing)) {
        keep_thriftiest(knowledge);
        probe->chosen = true;
    }
    if (!(probe->waits && probe->started && probing))
        first_fit_dispatch(knowledge);
    probe->started = true;
    unblock_queue(knowledge);
    for (size_t i = 0; i < knowledge->touched_nodes.count; i++)
        if (!knowledge->pool.hosts[knowledge->touched_nodes.items[i]].open)
            decide_switch_off(knowledge, knowledge->touched_nodes.items[i],
                              (Why){REASON_NOT_NEEDED, INFINITY, NO_INDEX});
}

const Policy policy_probe_wait = {"probe-wait", ORDER_ARRIVAL, create_waiting, plan, NULL};
const Policy policy_probe_run = {"probe-run", ORDER_ARRIVAL, create_running, plan, NULL};
