#include "control/numbers.h"
#include "control/policy/policy.h"

enum {
    BRIEF_STREAK = 32 // a kind is taken to be brief after this many such tasks in a row
};

void first_fit_dispatch(Knowledge *knowledge)
{
    Pool *pool = &knowledge->pool;
    TaskRef ref;
    for (FitCursor cursor = {0}; decide_next_task(knowledge, &ref);) {
        Host *host = pool_first_fit(pool, &cursor, resources_of(knowledge, ref));
        if (!host)
            return;
        decide_run(knowledge, ref, node_of(pool, host), (Why){REASON_FIRST_FIT, 0, NO_INDEX});
    }
}

void unpinned_dispatch(Knowledge *knowledge, uint32_t most_waiting)
{
    TaskRef ref;
    while (decide_next_task(knowledge, &ref) && knowledge->unpinned < most_waiting) {
        bool by_path = knowledge->order == ORDER_LONGEST_PATH;
        decide_run(knowledge, ref, NO_INDEX,
                   (Why){by_path ? REASON_CRITICAL_PATH : REASON_FIRST_FIT, state_of(knowledge, ref)->path_s,
                         NO_INDEX});
    }
}

bool leave_to_engine(Knowledge *knowledge)
{
    if (!knowledge->setup.traits.has_queue || pool_is_limited(&knowledge->pool))
        return false;
    unpinned_dispatch(knowledge, (uint32_t)clamp(2.0 * knowledge->pool.cores, 64, 20000));
    return true;
}

void queue_brief_tasks(Knowledge *knowledge)
{
    uint32_t most_waiting = knowledge->setup.traits.brief_queue * knowledge->pool.cores;
    TaskRef ref;
    while (knowledge->unpinned < most_waiting && decide_next_task(knowledge, &ref) &&
           knowledge->runtimes.kinds.items[kind_of(knowledge, ref)].brief_in_a_row >= BRIEF_STREAK)
        decide_run(knowledge, ref, NO_INDEX, (Why){REASON_BRIEF, 0, NO_INDEX});
}

// The draw of the pool with one task on `host`, or with `host` booting, and all else as low as it can go.
static double least_watts_with(const Knowledge *knowledge, const Host *host, Resources needs,
                               double floor_watts)
{
    double own = host->draw * node_on_watts(host->node, host->other_cores, 0, host->step) +
                 host_dynamic_watts(host, needs.cores, needs.gpus);
    if (host->state != NODE_ON)
        own = most(own, host->draw * host->node->boot_watts);
    bool can_rest = host->may_sleep && !knowledge->nodes[node_of(&knowledge->pool, host)].shared;
    return floor_watts - (can_rest ? host->draw * host->node->off_watts : host->watts) + own;
}

// The node on which the task would best run, and the watts that the pool cannot then stay under.
static Host *best_resort(Knowledge *knowledge, Resources needs, double *watts)
{
    Pool *pool = &knowledge->pool;
    double floor_watts = 0, best_score = INFINITY;
    for (uint32_t i = 0; i < pool->count; i++) {
        const Host *host = &pool->hosts[i];
        bool can_rest = host->may_sleep && !knowledge->nodes[i].shared && !knowledge->nodes[i].late;
        floor_watts += can_rest ? host->draw * host->node->off_watts : host->watts;
    }
    Host *best = NULL;
    for (uint32_t position = 0; position < pool->count; position++) {
        Host *host = &pool->hosts[pool->order[position]];
        const NodeRecord *record = &knowledge->nodes[pool->order[position]];
        Resources beside_others = {needs.cores + host->other_cores, needs.gpus, needs.memory_mib};
        bool reachable =
            host->state == NODE_ON || (host->state != NODE_ABSENT && host->may_sleep && !record->late);
        if (!reachable || !node_could_hold(host->node, beside_others))
            continue;
        double needed = least_watts_with(knowledge, host, needs, floor_watts);
        double score =
            4 * most(needed - pool->cap_watts, 0) * 1e6 + 2 * record->avoided + (host->state != NODE_ON);
        if (score < best_score) {
            best = host;
            best_score = score;
            *watts = needed;
        }
    }
    return best;
}

static bool any_node_changes(const Knowledge *knowledge)
{
    for (uint32_t i = 0; i < knowledge->pool.count; i++) {
        uint8_t state = knowledge->pool.hosts[i].state;
        bool given_up = knowledge->nodes[i].late && reacts_to(knowledge, FOUND_NODE_LATE);
        if (state == NODE_HALTING || (state == NODE_BOOTING && !given_up))
            return true;
    }
    return false;
}

// The least preferred go first.
static void switch_others_off(Knowledge *knowledge, const Host *host, Resources needs)
{
    Pool *pool = &knowledge->pool;
    uint32_t node = node_of(pool, host);
    double excess =
        pool->watts - pool->cap_watts +
        most(host->node->boot_watts, node_on_watts(host->node, host->node->cores, needs.gpus, 0)) *
            host->draw;
    for (uint32_t position = pool->count; position-- > 0 && excess > 0;) {
        uint32_t other = pool->order[position];
        knowledge->nodes[other].summoned = other == node;
        double saved = pool->hosts[other].watts - pool->hosts[other].node->off_watts;
        if (other != node &&
            decide_switch_off(knowledge, other, (Why){REASON_POWER_CAP, pool->cap_watts, NO_INDEX}))
            excess -= saved;
    }
}

bool unblock_queue(Knowledge *knowledge)
{
    Pool *pool = &knowledge->pool;
    bool kept_room = knowledge->keeps_room;
    knowledge->keeps_room = false;
    TaskRef ref;
    if (!decide_next_task(knowledge, &ref) || pool->in_use || knowledge->unpinned)
        return false;
    Resources needs = resources_of(knowledge, ref);
    double watts = 0;
    Host *host = best_resort(knowledge, needs, &watts);
    if (!host)
        return false;
    if (watts > pool->cap_watts) {
        // The work must still finish, so the cap becomes the nearest that lets it.
        report_finding(knowledge, FOUND_CAP_TOO_LOW, NO_TASK, NO_INDEX, watts, pool->cap_watts);
        pool->cap_watts = watts * (1 + 1e-9);
    }
    if (any_node_changes(knowledge)) {
        knowledge->keeps_room = kept_room;
        return false;
    }
    uint32_t node = node_of(pool, host);
    knowledge->nodes[node].summoned = true;
    if (host->state == NODE_ON && pool_admits(pool, host, needs)) {
        decide_run(knowledge, ref, node, (Why){REASON_FIRST_FIT, 0, NO_INDEX});
    } else if (decide_switch_on(knowledge, node,
                                (Why){REASON_QUEUE_WAITS, (double)knowledge->queue.count, NO_INDEX})) {
        knowledge->keeps_room = kept_room;
    } else {
        // Only the cap can be in the way.
        switch_others_off(knowledge, host, needs);
        knowledge->keeps_room = true;
    }
    return true;
}
