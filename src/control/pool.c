#include "control/pool.h"

#include <string.h>

#include "base/containers/heap.h"
#include "control/numbers.h"

static void allocate(Pool *pool, uint32_t count)
{
    pool->count = count;
    pool->hosts = NEW(Host, count);
    pool->order = NEW(uint32_t, count);
    pool->roomy = NEW(uint64_t, bits_words(count));
}

void pool_init(Pool *pool, const Cluster *cluster)
{
    *pool = (Pool){.most_in_use = cluster->node_count, .cap_watts = INFINITY};
    allocate(pool, cluster->node_count);
    for (uint32_t i = 0; i < pool->count; i++) {
        const Node *node = &cluster->nodes[i];
        pool->order[i] = i;
        pool->cores += node->cores;
        pool->hosts[i] = (Host){.node = node,
                                .position = i,
                                .open = true,
                                .core_limit = node->cores,
                                .lag = 1,
                                .draw = 1,
                                .release_s = INFINITY};
        pool_refresh(pool, &pool->hosts[i]);
    }
}

void pool_copy(Pool *pool, const Pool *source)
{
    if (!pool->hosts)
        allocate(pool, source->count);
    Pool copy = *source;
    copy.hosts = memcpy(pool->hosts, source->hosts, source->count * sizeof *pool->hosts);
    copy.order = memcpy(pool->order, source->order, source->count * sizeof *pool->order);
    copy.roomy = memcpy(pool->roomy, source->roomy, bits_words(source->count) * sizeof *pool->roomy);
    *pool = copy;
}

void pool_free(Pool *pool)
{
    free(pool->hosts);
    free(pool->order);
    free(pool->roomy);
    *pool = (Pool){0};
}

void pool_sort(Pool *pool, const double *keys)
{
    Heap heap = {0};
    for (uint32_t i = 0; i < pool->count; i++)
        heap_push(&heap, llround(keys[i] * 1e6), i);
    for (uint32_t position = 0; position < pool->count; position++) {
        uint32_t node = (uint32_t)heap_pop(&heap).value;
        pool->order[position] = node;
        pool->hosts[node].position = position;
        pool_refresh(pool, &pool->hosts[node]);
    }
    vec_free(&heap);
}

double host_dynamic_watts(const Host *host, uint32_t cores, uint32_t gpus)
{
    const Node *node = host->node;
    return host->draw * (node_on_watts(node, host->other_cores + cores, gpus, host->step) -
                         node_on_watts(node, host->other_cores, 0, host->step));
}

double host_pace(const Host *host, uint32_t cores)
{
    const Node *node = host->node;
    double speed = host->step ? node->steps[host->step].speed : 1;
    return host->lag * node_slowdown(node, host->other_cores + cores) / speed;
}

static double base_watts(const Host *host)
{
    const Node *node = host->node;
    switch (host->state) {
    case NODE_ON:
        return node_on_watts(node, host->other_cores, 0, host->step);
    case NODE_BOOTING:
        return most(node->boot_watts, node->idle_watts);
    default:
        return node_rest_watts(node, host->state);
    }
}

static inline void follow_load(Pool *pool, Host *host)
{
    double dynamic = host->plain && !host->used.gpus
                         ? host->core_watts * host->used.cores
                         : host_dynamic_watts(host, host->used.cores, host->used.gpus);
    double change = dynamic - host->dynamic_watts;
    host->dynamic_watts = dynamic;
    host->watts += change;
    pool->dynamic_watts += change;
    pool->watts += change;
    bits_put(pool->roomy, host->position,
             host->open && host->state == NODE_ON && host->used.cores < host->core_limit &&
                 host->used.cores + host->other_cores < host->node->cores);
}

void pool_refresh(Pool *pool, Host *host)
{
    const Node *node = host->node;
    double busy_watts = host->step ? node->steps[host->step].busy_watts : node->busy_watts;
    host->core_watts = host->draw * (busy_watts - node->idle_watts) / node->cores;
    host->plain = !node->curve_count && node->full_slowdown == 1 && !host->step;
    double watts = host->draw * base_watts(host) + host->dynamic_watts;
    pool->watts += watts - host->watts;
    host->watts = watts;
    follow_load(pool, host);
}

void pool_take(Pool *pool, Host *host, Resources needs)
{
    pool->in_use += host->used.cores == 0;
    pool->used_cores += needs.cores;
    host->used.cores += needs.cores;
    host->used.gpus += needs.gpus;
    host->used.memory_mib += needs.memory_mib;
    follow_load(pool, host);
}

void pool_give_back(Pool *pool, Host *host, Resources needs)
{
    pool->used_cores -= needs.cores;
    host->used.cores -= needs.cores;
    host->used.gpus -= needs.gpus;
    host->used.memory_mib -= needs.memory_mib;
    if (host->used.cores == 0) {
        pool->in_use--;
        host->busy_until_s = 0;
    }
    follow_load(pool, host);
}

bool pool_may_boot(const Pool *pool, const Host *host)
{
    const Node *node = host->node;
    double peak = host->draw * most(node->boot_watts, node_on_watts(node, 1, 0, host->step));
    return pool->watts - host->watts + peak <= pool->cap_watts;
}
