// The room and the draw of every node. The real dispatcher and each forecast work on a Pool of their own.
#pragma once

#include <math.h>

#include "base/containers/bits.h"
#include "model/pool/cluster.h"

typedef struct {
    uint32_t cores, gpus, memory_mib;
} Resources;

typedef struct {
    const Node *node;
    uint32_t group;    // nodes of one group are equally fast
    uint32_t position; // in Pool.order
    uint8_t state;     // a NodeState, as it was last seen or asked for
    bool open;         // the policy lets it take work
    bool may_sleep;
    bool plain; // power is linear in load, and tasks do not slow each other
    uint32_t step;
    uint32_t core_limit;
    uint32_t other_cores;
    Resources used;
    double lag;           // how many times slower than its group it has proved to be
    double draw;          // its measured power over the model's
    double core_watts;    // added by each busy core, on average
    double busy_until_s;  // when the last of its tasks is expected to end
    double release_s;     // it takes no task that would end later
    double watts;         // held against the cap, so the worst of its present state and the next
    double dynamic_watts; // due to our tasks
} Host;

typedef struct {
    Host *hosts; // by node
    uint32_t count, cores, used_cores;
    uint32_t *order; // nodes, the preferred first
    uint64_t *roomy; // by position: the host is on and open, and has a free core
    uint32_t in_use, most_in_use;
    double watts, dynamic_watts, cap_watts;
} Pool;

void pool_init(Pool *pool, const Cluster *cluster);
// `pool` is zeroed, or was copied from a pool of the same cluster before.
void pool_copy(Pool *pool, const Pool *source);
void pool_free(Pool *pool);

// Orders the nodes by `keys` (one for each node), the least first and by index among equals.
void pool_sort(Pool *pool, const double *keys);
// To be called after any change to a host.
void pool_refresh(Pool *pool, Host *host);
void pool_take(Pool *pool, Host *host, Resources needs);
void pool_give_back(Pool *pool, Host *host, Resources needs);

double host_dynamic_watts(const Host *host, uint32_t cores, uint32_t gpus);
// How many times longer than in its group a task takes here, with that many of our cores in use.
double host_pace(const Host *host, uint32_t cores);
// Whether the cap leaves room for the node to boot and then run a task.
bool pool_may_boot(const Pool *pool, const Host *host);

static inline bool pool_is_limited(const Pool *pool)
{
    return isfinite(pool->cap_watts) || pool->most_in_use < pool->count;
}

static inline bool node_could_hold(const Node *node, Resources needs)
{
    return needs.cores <= node->cores && needs.gpus <= node->gpus &&
           (!node->memory_mib || needs.memory_mib <= node->memory_mib);
}

static inline double host_added_watts(const Host *host, Resources needs)
{
    if (host->plain && !needs.gpus)
        return host->core_watts * needs.cores;
    return host_dynamic_watts(host, host->used.cores + needs.cores, host->used.gpus + needs.gpus) -
           host->dynamic_watts;
}

// A task's part of the draw, whatever else runs there.
static inline double host_task_watts(const Host *host, Resources needs)
{
    return host->core_watts * needs.cores + host->draw * host->node->gpu_watts * needs.gpus;
}

// Whether there is room for a task now, on the host and within the pool's limits.
static inline bool pool_admits(const Pool *pool, const Host *host, Resources needs)
{
    Resources total = {host->used.cores + host->other_cores + needs.cores, host->used.gpus + needs.gpus,
                       host->used.memory_mib + needs.memory_mib};
    if (!node_could_hold(host->node, total))
        return false;
    if (host->used.cores ? host->used.cores + needs.cores > host->core_limit
                         : pool->in_use >= pool->most_in_use)
        return false;
    return isinf(pool->cap_watts) || pool->watts + host_added_watts(host, needs) <= pool->cap_watts;
}

// The first host with a free core at a position from `from` to before `limit`, or NULL.
static inline Host *pool_next_roomy(const Pool *pool, uint32_t from, uint32_t limit)
{
    uint32_t position = bits_next(pool->roomy, from, limit);
    return position == NO_INDEX ? NULL : &pool->hosts[pool->order[position]];
}

// Where a round of first fit has got to. It starts zeroed, and no task ends during it.
typedef struct {
    Resources needs;
    uint32_t position; // no host before it admits `needs`
} FitCursor;

// The first host that admits the task, or NULL.
static inline Host *pool_first_fit(const Pool *pool, FitCursor *cursor, Resources needs)
{
    bool is_smaller = needs.cores < cursor->needs.cores || needs.gpus < cursor->needs.gpus ||
                      needs.memory_mib < cursor->needs.memory_mib;
    Host *host = pool_next_roomy(pool, is_smaller ? 0 : cursor->position, pool->count);
    while (host && !pool_admits(pool, host, needs))
        host = pool_next_roomy(pool, host->position + 1, pool->count);
    if (host)
        *cursor = (FitCursor){needs, host->position};
    return host;
}
