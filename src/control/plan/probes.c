#include "control/plan/probes.h"

#include "control/decide.h"
#include "control/numbers.h"
#include "control/tasks.h"

#define FEARED_SLOWDOWN 4.0 // a probe must do little harm even on a node that is this much slower
#define PATH_MARGIN 1.1     // so its path may then be this much longer than the longest
#define TELLING_SECONDS 2.0 // a shorter task says little about a node

enum {
    MOST_CANDIDATES = 4096
};

typedef struct {
    TaskRef ref;
    double excess_s; // by which its path might pass the end
} Candidate;

typedef struct {
    Knowledge *knowledge;
    const Shape *shape;
    uint32_t *peers;      // by kind: the tasks that a probe could be compared with
    uint32_t ready, room; // cores that ready tasks need, and that compared groups have free or asleep
} Scout;

static uint32_t candidate_count(const Knowledge *knowledge)
{
    return (uint32_t)least((double)knowledge->queue.count, MOST_CANDIDATES);
}

// From the back of the queue, where the tasks that matter least are.
static bool candidate_at(const Knowledge *knowledge, uint32_t i, TaskRef *ref)
{
    return queue_at(knowledge, knowledge->queue.count - 1 - i, ref) &&
           state_of(knowledge, *ref)->attempts == 0;
}

static void survey(Scout *scout)
{
    const Knowledge *knowledge = scout->knowledge;
    const Runtimes *runtimes = &knowledge->runtimes;
    TaskRef ref;
    for (uint32_t i = 0; i < candidate_count(knowledge); i++)
        if (candidate_at(knowledge, i, &ref)) {
            scout->peers[kind_of(knowledge, ref)]++;
            scout->ready += needs_of(knowledge, ref)->cores;
        }
    for (size_t i = 0; i < knowledge->attempts.count; i++)
        if (knowledge->attempts.items[i].node != NO_INDEX)
            scout->peers[kind_of(knowledge, knowledge->attempts.items[i].ref)]++;
    for (uint32_t kind = 0; kind < runtimes->kinds.count; kind++)
        scout->peers[kind] += runtimes->kinds.items[kind].finished;
    // The stock schedule fills the nodes in the settings' order.
    for (uint32_t node = 0; node < knowledge->pool.count; node++) {
        const Host *host = &knowledge->pool.hosts[node];
        if (runtimes->groups.items[host->group].compared && host->state != NODE_ABSENT)
            scout->room += host->node->cores - host->used.cores;
    }
}

static Candidate safest_task(const Scout *scout, const Host *host)
{
    const Knowledge *knowledge = scout->knowledge;
    Candidate best = {NO_TASK, INFINITY};
    TaskRef ref;
    for (uint32_t i = 0; i < candidate_count(knowledge); i++) {
        if (!candidate_at(knowledge, i, &ref) || scout->peers[kind_of(knowledge, ref)] < 3 ||
            !pool_admits(&knowledge->pool, host, resources_of(knowledge, ref)))
            continue;
        const KindModel *kind = &knowledge->runtimes.kinds.items[kind_of(knowledge, ref)];
        double seconds = work_of(knowledge, ref) * kind->least_pace;
        double feared_s = FEARED_SLOWDOWN * seconds * (kind_is_timed(kind) ? 1 : 1.5);
        double excess_s = feared_s + state_of(knowledge, ref)->tail_s - PATH_MARGIN * scout->shape->path_s;
        if (seconds > TELLING_SECONDS && excess_s < best.excess_s)
            best = (Candidate){ref, excess_s};
    }
    return best;
}

// Whether a group would be of use if it were as fast as the best that is known.
static bool is_promising(const Knowledge *knowledge, const Host *host)
{
    for (uint32_t g = 0; g < knowledge->runtimes.groups.count; g++) {
        const GroupModel *group = &knowledge->runtimes.groups.items[g];
        const Node *known = group->example;
        double pace = exp(group->slowness.mean - knowledge->runtimes.groups.items[host->group].slowness.mean);
        if (group->compared &&
            pace * known->busy_watts / known->cores < 1.3 * host->node->busy_watts / host->node->cores)
            return false;
    }
    return true;
}

// The host of the group that could take a probe soonest, or NULL if none can or one is under way.
static Host *scout_host(Pool *pool, uint32_t group)
{
    Host *best = NULL;
    for (uint32_t position = 0; position < pool->count; position++) {
        Host *host = &pool->hosts[pool->order[position]];
        if (host->group != group)
            continue;
        if (host->used.cores || host->state == NODE_BOOTING)
            return NULL;
        if (host->state == NODE_ON ? !best || best->state != NODE_ON : !best && host->state == NODE_OFF)
            best = host;
    }
    return best;
}

// A boot for the sake of a probe needs a queue that is likely to outlast it.
static bool queue_outlasts(const Scout *scout, const Host *host)
{
    const Knowledge *knowledge = scout->knowledge;
    double cores = 1;
    for (uint32_t node = 0; node < knowledge->pool.count; node++)
        cores += knowledge->pool.hosts[node].state == NODE_ON ? knowledge->pool.hosts[node].node->cores : 0;
    return scout->shape->work_s / cores > 2 * knowledge->nodes[node_of(&knowledge->pool, host)].boot_s &&
           !pool_is_limited(&knowledge->pool);
}

static void probe_group(const Scout *scout, const Host *host)
{
    Knowledge *knowledge = scout->knowledge;
    // Where the stock schedule would overflow onto the group, its speed decides what is on time.
    bool overflows = scout->ready > scout->room;
    Candidate task = safest_task(scout, host);
    if (isinf(task.excess_s) || !(overflows || (task.excess_s <= 0 && is_promising(knowledge, host))))
        return;
    Why why = {REASON_PROBE, 0, NO_INDEX};
    uint32_t node = node_of(&knowledge->pool, host);
    if (host->state == NODE_ON)
        decide_run(knowledge, task.ref, node, why);
    else if (overflows && !knowledge->nodes[node].scouted && queue_outlasts(scout, host))
        knowledge->nodes[node].scouted = decide_switch_on(knowledge, node, why);
}

void send_probes(Knowledge *knowledge, const Shape *shape)
{
    Scout scout = {knowledge, shape, NULL, 0, 0};
    TaskRef first;
    for (uint32_t g = 0; g < knowledge->runtimes.groups.count && decide_next_task(knowledge, &first); g++) {
        if (knowledge->runtimes.groups.items[g].compared)
            continue;
        if (!scout.peers) {
            scout.peers = NEW(uint32_t, knowledge->runtimes.kinds.count);
            survey(&scout);
        }
        const Host *host = scout_host(&knowledge->pool, g);
        if (host && !knowledge->nodes[node_of(&knowledge->pool, host)].avoided)
            probe_group(&scout, host);
        for (uint32_t node = 0; node < knowledge->pool.count; node++)
            scout.room +=
                knowledge->pool.hosts[node].group == g ? knowledge->pool.hosts[node].node->cores : 0;
    }
    free(scout.peers);
}

bool scout_is_up(const Knowledge *knowledge)
{
    for (size_t i = 0; i < knowledge->touched_nodes.count; i++) {
        const Host *host = &knowledge->pool.hosts[knowledge->touched_nodes.items[i]];
        bool just_now = knowledge->nodes[knowledge->touched_nodes.items[i]].changed_us == knowledge->now_us;
        if (!knowledge->runtimes.groups.items[host->group].compared && host->state == NODE_ON &&
            !host->used.cores && just_now)
            return true;
    }
    return false;
}
