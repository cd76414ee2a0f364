// A batch system's own power saving: a node that has been idle for a set time goes off, and a queue wakes
// nodes.
#include "control/policy/policy.h"

typedef struct {
    Heap timers; // idle nodes, by the time at which they go off
    uint32_t asleep;
} Timeout;

static int64_t off_time_us(const Knowledge *knowledge, uint32_t node)
{
    return knowledge->nodes[node].changed_us + us_from_seconds(knowledge->setup.idle_timeout_s);
}

// The node weights that a careful administrator would set: fewest joules for the work first.
static void *create(Knowledge *knowledge)
{
    Timeout *timeout = NEW(Timeout, 1);
    double *keys = NEW(double, knowledge->pool.count);
    for (uint32_t i = 0; i < knowledge->pool.count; i++) {
        const Node *node = knowledge->pool.hosts[i].node;
        keys[i] = node->busy_watts / node->cores / (isnan(node->speed) ? 1 : node->speed);
        heap_push(&timeout->timers, off_time_us(knowledge, i), i);
    }
    pool_sort(&knowledge->pool, keys);
    free(keys);
    return timeout;
}

static void destroy(void *state)
{
    vec_free(&((Timeout *)state)->timers);
    free(state);
}

// If an empty node has room for the first in line, a limit holds it up, and more nodes would not help.
static bool waits_for_room(const Pool *pool, Resources needs)
{
    for (const Host *host = pool->hosts; pool_is_limited(pool) && host < pool->hosts + pool->count; host++)
        if (host->state == NODE_ON && !host->used.cores && !host->other_cores &&
            node_could_hold(host->node, needs))
            return false;
    return true;
}

static void wake_for_queue(Knowledge *knowledge, Timeout *timeout)
{
    const Pool *pool = &knowledge->pool;
    TaskRef first;
    if (!decide_next_task(knowledge, &first) || !waits_for_room(pool, resources_of(knowledge, first)))
        return;
    double waiting = (double)knowledge->queue.count, wanted = waiting;
    timeout->asleep = 0;
    for (uint32_t i = 0; i < pool->count; i++)
        if (pool->hosts[i].state == NODE_BOOTING && !knowledge->nodes[i].late)
            wanted -= pool->hosts[i].node->cores;
    for (uint32_t position = 0; position < pool->count; position++) {
        const Host *host = &pool->hosts[pool->order[position]];
        if (wanted > 0 && node_could_hold(host->node, resources_of(knowledge, first)) &&
            decide_switch_on(knowledge, pool->order[position], (Why){REASON_QUEUE_WAITS, waiting, NO_INDEX}))
            wanted -= host->node->cores;
        timeout->asleep += host->state != NODE_ON;
    }
}

static void plan(Knowledge *knowledge, void *state)
{
    Timeout *timeout = state;
    Heap *timers = &timeout->timers;
    first_fit_dispatch(knowledge);
    for (size_t i = 0; i < knowledge->touched_nodes.count; i++) {
        uint32_t node = knowledge->touched_nodes.items[i];
        if (knowledge->pool.hosts[node].state == NODE_ON && !knowledge->pool.hosts[node].used.cores)
            heap_push(timers, off_time_us(knowledge, node), node);
        timeout->asleep += knowledge->pool.hosts[node].state == NODE_OFF; // it may have been found so
    }
    while (!knowledge->queue.count && timers->count && timers->items[0].key <= knowledge->now_us) {
        uint32_t node = (uint32_t)heap_pop(timers).value;
        Why why = {REASON_IDLE_TIMEOUT, us_to_seconds(knowledge->now_us - knowledge->nodes[node].changed_us),
                   NO_INDEX};
        if (off_time_us(knowledge, node) <= knowledge->now_us)
            timeout->asleep += decide_switch_off(knowledge, node, why);
    }
    if (knowledge->queue.count && timeout->asleep)
        wake_for_queue(knowledge, timeout);
    if (!knowledge->queue.count && timers->count)
        call_again_at(knowledge, timers->items[0].key);
    timeout->asleep += unblock_queue(knowledge);
}

const Policy policy_timeout = {"timeout", ORDER_ARRIVAL, create, plan, destroy};
