#include "model/pool/cluster.h"

#include <math.h>
#include <string.h>

Node node_plain(const char *name, uint32_t cores)
{
    Node node = {.name = name, .cores = cores, .speed = NAN, .full_slowdown = 1};
    node_assume_watts(&node);
    return node;
}

void node_assume_watts(Node *node)
{
    node->idle_watts = ASSUMED_IDLE_WATTS_A_CORE * node->cores;
    node->busy_watts = ASSUMED_BUSY_WATTS_A_CORE * node->cores;
    node->watts_assumed = true;
}

double node_speed(const Node *node, const char *kind)
{
    for (uint32_t i = 0; i < node->task_speed_count; i++)
        if (strcmp(node->task_speeds[i].kind, kind) == 0)
            return node->task_speeds[i].speed;
    return node->speed;
}

double node_slowdown(const Node *node, double busy_cores)
{
    if (node->cores < 2 || busy_cores <= 1)
        return 1;
    // Shared caches and memory cost little until the node is nearly full, hence the square.
    double crowding = fmin((busy_cores - 1) / (node->cores - 1), 1);
    return 1 + (node->full_slowdown - 1) * crowding * crowding;
}

static double watts_above_idle(const Node *node, double load)
{
    for (uint32_t i = 1; i < node->curve_count; i++) {
        const CurvePoint *low = &node->curve[i - 1], *high = &node->curve[i];
        if (load <= high->load)
            return low->watts - node->idle_watts +
                   (high->watts - low->watts) * (load - low->load) / (high->load - low->load);
    }
    return load * (node->busy_watts - node->idle_watts);
}

double node_on_watts(const Node *node, double busy_cores, double busy_gpus, uint32_t step)
{
    double dynamic = watts_above_idle(node, busy_cores < node->cores ? busy_cores / node->cores : 1);
    if (step > 0 && node->busy_watts > node->idle_watts)
        dynamic *= (node->steps[step].busy_watts - node->idle_watts) / (node->busy_watts - node->idle_watts);
    return node->idle_watts + dynamic + busy_gpus * node->gpu_watts;
}

double node_peak_watts(const Node *node)
{
    return fmax(node_on_watts(node, node->cores, node->gpus, 0),
                fmax(node->boot_watts, node->shutdown_watts));
}

double node_rest_watts(const Node *node, NodeState state)
{
    switch (state) {
    case NODE_ON:
        return node->idle_watts;
    case NODE_HALTING:
        return node->shutdown_watts;
    case NODE_BOOTING:
        return node->boot_watts;
    default:
        return node->off_watts;
    }
}

double cluster_standing_watts(const Cluster *cluster)
{
    double watts = 0;
    for (uint32_t i = 0; i < cluster->node_count; i++)
        if (!cluster->nodes[i].may_switch && cluster->nodes[i].step_count > 1)
            watts += cluster->nodes[i].idle_watts;
    return watts;
}

const char *node_state_name(NodeState state)
{
    static const char *const names[] = {"on", "halting", "off", "booting", "absent"};
    return names[state];
}
