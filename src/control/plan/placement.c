#include "control/plan/placement.h"

#include "control/numbers.h"

enum {
    CANDIDATES_A_GROUP = 4
};

void placer_note_open(Placer *placer, const Host *host)
{
    GroupRange *group = &placer->groups[host->group];
    if (host->open && host->state == NODE_ON && host->other_cores < host->node->cores)
        group->open_until_s = most(group->open_until_s, host->release_s);
}

void placer_survey(Placer *placer)
{
    const Pool *pool = placer->pool;
    for (uint32_t position = 0; position < pool->count; position++) {
        const Host *host = &pool->hosts[pool->order[position]];
        GroupRange *group = &placer->groups[host->group];
        if (position == 0 || pool->hosts[pool->order[position - 1]].group != host->group)
            *group = (GroupRange){.first = position};
        group->end = position + 1;
        placer_note_open(placer, host);
    }
}

// The task's time on the fastest type of node that is open to it, busy or not.
static double least_seconds(const Placer *placer, const Demand *demand, double now_s)
{
    double best = INFINITY;
    for (uint32_t g = 0; g < placer->group_count; g++) {
        const GroupRange *group = &placer->groups[g];
        const Host *host = &placer->pool->hosts[placer->pool->order[group->first]];
        double seconds = host_seconds(host, demand->work * demand->paces[g], host->core_limit);
        if (seconds < best && now_s + seconds < group->open_until_s &&
            node_could_hold(host->node, demand->needs))
            best = seconds;
    }
    return best;
}

static inline double added_joules(const Placer *placer, const Host *host, Resources needs, double now_s,
                                  double seconds)
{
    const Node *node = host->node;
    double joules = seconds * host_added_watts(host, needs);
    if (!host->may_sleep)
        return joules;
    double awake_watts = host->draw * (node->idle_watts - node->off_watts);
    double longer_s = most(now_s + seconds - most(host->busy_until_s, now_s), 0);
    return joules +
           awake_watts * (seconds * needs.cores / node->cores + placer->manner.idle_weight * longer_s);
}

static inline bool is_better(Choice choice, Choice best)
{
    if (!best.host || choice.urgent != best.urgent)
        return !best.host || !choice.urgent;
    if (choice.urgent && fabs(choice.seconds - best.seconds) > 1e-6 * best.seconds)
        return choice.seconds < best.seconds;
    return choice.joules < best.joules;
}

static bool strands_gpu(const Host *host, Resources needs)
{
    return !needs.gpus &&
           host->used.cores + host->other_cores + needs.cores + host->node->gpus - host->used.gpus >
               host->node->cores;
}

// Keeps a host that lacks only cores for a wide task, which narrow ones would otherwise starve.
static void reserve(Placer *placer, const Demand *demand)
{
    const Pool *pool = placer->pool;
    for (Host *host = pool_next_roomy(pool, 0, pool->count); host && !placer->reserved;
         host = pool_next_roomy(pool, host->position + 1, pool->count)) {
        Resources without_cores = {demand->needs.cores + host->other_cores,
                                   host->used.gpus + demand->needs.gpus, demand->needs.memory_mib};
        if (host->used.cores && node_could_hold(host->node, without_cores) &&
            !pool_admits(pool, host, demand->needs))
            placer->reserved = host;
    }
}

Choice placer_choose(Placer *placer, const Demand *demand, double now_s)
{
    const Pool *pool = placer->pool;
    Choice best = {0}, shunned = {0};
    now_s += placer->start_delay_s;
    double spare_s = (placer->target_s - now_s) / placer->path_scale - demand->tail_s;
    for (uint32_t g = 0; g < placer->group_count; g++) {
        uint32_t end = placer->groups[g].end, left = placer->manner.idle_weight > 0 ? CANDIDATES_A_GROUP : 1;
        for (Host *host = pool_next_roomy(pool, placer->groups[g].first, end); host;
             host = pool_next_roomy(pool, host->position + 1, end)) {
            double seconds =
                host_seconds(host, demand->work * demand->paces[g], host->used.cores + demand->needs.cores);
            if (now_s + seconds > (host == placer->reserved ? host->busy_until_s : host->release_s) ||
                !pool_admits(pool, host, demand->needs) ||
                (placer->manner.spares_gpus && strands_gpu(host, demand->needs)))
                continue;
            Choice choice = {host, seconds, added_joules(placer, host, demand->needs, now_s, seconds),
                             seconds > spare_s};
            if (host == &pool->hosts[demand->shunned_node == NO_INDEX ? pool->count : demand->shunned_node]) {
                shunned = choice;
                continue;
            }
            if (is_better(choice, best))
                best = choice;
            if (--left == 0)
                break;
        }
    }
    if (!best.host)
        best = shunned;
    if (!best.host && (demand->needs.cores > 1 || demand->needs.memory_mib))
        reserve(placer, demand);
    double limit =
        best.urgent ? least(placer->manner.rush_limit, placer->manner.slow_limit) : placer->manner.slow_limit;
    if (best.host && isfinite(limit) && best.seconds > limit * least_seconds(placer, demand, now_s))
        best.host = NULL;
    return best;
}
