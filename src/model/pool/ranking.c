#include "model/pool/ranking.h"

#include <math.h>

#include "base/containers/vec.h"

typedef struct {
    double key;
    uint32_t node;
} Keyed;

typedef double NodeFigure(const Node *node);

static int by_key(const void *left, const void *right)
{
    const Keyed *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->node > b->node) - (a->node < b->node);
}

static bool is_known(const Node *node)
{
    return !node->watts_assumed && node->busy_watts > 0;
}

static double idle_watts(const Node *node)
{
    return node->idle_watts;
}

static double busy_watts(const Node *node)
{
    return node->busy_watts;
}

static double joules_a_unit(const Node *node)
{
    return node->busy_watts * node->full_slowdown / node->cores / (isnan(node->speed) ? 1 : node->speed);
}

// The nodes of the type (NO_INDEX: all) that have known watts, the least first.
static Keyed *sorted(const Cluster *cluster, uint32_t type, NodeFigure *figure, uint32_t *count)
{
    Keyed *list = NEW(Keyed, cluster->node_count);
    *count = 0;
    for (uint32_t i = 0; i < cluster->node_count; i++)
        if (is_known(&cluster->nodes[i]) && (type == NO_INDEX || cluster->nodes[i].type == type))
            list[(*count)++] = (Keyed){figure(&cluster->nodes[i]), i};
    qsort(list, *count, sizeof *list, by_key);
    return list;
}

Rank *cluster_rank(const Cluster *cluster)
{
    uint32_t count, *idle_ranks = NEW(uint32_t, cluster->node_count);
    Keyed *by_idle = sorted(cluster, NO_INDEX, idle_watts, &count),
          *by_work = sorted(cluster, NO_INDEX, joules_a_unit, &count);
    for (uint32_t i = 0; i < count; i++)
        idle_ranks[by_idle[i].node] =
            i && by_idle[i].key == by_idle[i - 1].key ? idle_ranks[by_idle[i - 1].node] : i + 1;
    Rank *ranks = NEW(Rank, cluster->node_count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t rank = i && by_work[i].key == by_work[i - 1].key ? ranks[i - 1].work_rank : i + 1;
        ranks[i] = (Rank){by_work[i].node, 1 / by_work[i].key, rank, idle_ranks[by_work[i].node]};
    }
    for (uint32_t node = 0; node < cluster->node_count; node++)
        if (!is_known(&cluster->nodes[node]))
            ranks[count++] = (Rank){node, NAN, 0, 0};
    free(by_idle);
    free(by_work);
    free(idle_ranks);
    return ranks;
}

// Sets the range of the figure, and returns what a blind pick costs.
static double spread_of(const Cluster *cluster, uint32_t type, NodeFigure *figure, uint32_t *count,
                        double *least, double *most)
{
    Keyed *list = sorted(cluster, type, figure, count);
    uint32_t half = (*count + 1) / 2;
    double all = 0, best = 0;
    for (uint32_t i = 0; i < *count; i++) {
        all += list[i].key / *count;
        best += i < half ? list[i].key / half : 0;
    }
    *least = *count ? list[0].key : NAN;
    *most = *count ? list[*count - 1].key : NAN;
    free(list);
    return *least == *most ? 0 : all / best - 1;
}

Spread cluster_spread(const Cluster *cluster, uint32_t type)
{
    Spread spread;
    spread.blind_idle_cost = spread_of(cluster, type, idle_watts, &spread.count, &spread.least_idle_watts,
                                       &spread.most_idle_watts);
    spread.blind_busy_cost = spread_of(cluster, type, busy_watts, &spread.count, &spread.least_busy_watts,
                                       &spread.most_busy_watts);
    return spread;
}
