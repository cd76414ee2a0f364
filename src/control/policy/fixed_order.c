// Policies that leave every node on and fill them in a fixed order: a batch system as installed, and the
// node orders of Diouri et al., "Your Cluster is not Power Homogeneous".
#include <string.h>

#include "control/policy/policy.h"

static void plan(Knowledge *knowledge, void *state)
{
    (void)state;
    first_fit_dispatch(knowledge);
    unblock_queue(knowledge);
}

static void plan_stock(Knowledge *knowledge, void *state)
{
    if (!leave_to_engine(knowledge))
        plan(knowledge, state);
}

static void *order_by_idle_watts(Knowledge *knowledge, double sign)
{
    double *keys = NEW(double, knowledge->pool.count);
    for (uint32_t i = 0; i < knowledge->pool.count; i++)
        keys[i] = sign * knowledge->pool.hosts[i].node->idle_watts;
    pool_sort(&knowledge->pool, keys);
    free(keys);
    return NULL;
}

static void *lowest_idle_first(Knowledge *knowledge)
{
    return order_by_idle_watts(knowledge, 1);
}

static void *highest_idle_first(Knowledge *knowledge)
{
    return order_by_idle_watts(knowledge, -1);
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp((*(const Node *const *)a)->name, (*(const Node *const *)b)->name);
}

static void *order_by_name(Knowledge *knowledge)
{
    const Cluster *cluster = knowledge->setup.cluster;
    const Node **nodes = NEW(const Node *, cluster->node_count);
    double *keys = NEW(double, cluster->node_count);
    for (uint32_t i = 0; i < cluster->node_count; i++)
        nodes[i] = &cluster->nodes[i];
    qsort(nodes, cluster->node_count, sizeof *nodes, compare_names);
    for (uint32_t i = 0; i < cluster->node_count; i++)
        keys[nodes[i] - cluster->nodes] = i;
    pool_sort(&knowledge->pool, keys);
    free(nodes);
    free(keys);
    return NULL;
}

const Policy policy_stock = {"stock", ORDER_ARRIVAL, NULL, plan_stock, NULL};
const Policy policy_flip = {"flip", ORDER_ARRIVAL, lowest_idle_first, plan, NULL};
const Policy policy_fmip = {"fmip", ORDER_ARRIVAL, highest_idle_first, plan, NULL};
const Policy policy_by_name = {"by-name", ORDER_ARRIVAL, order_by_name, plan, NULL};
