#include "service/pool/rousing.h"

#include <math.h>

typedef enum {
    TURN_TO_COME,
    TURN_NOW,
    TURN_OVER,
} Turn;

Rousing rousing_create(const Cluster *cluster, double power_cap_w, double max_nodes)
{
    return (Rousing){cluster, power_cap_w, max_nodes, NEW(uint8_t, cluster->node_count),
                     NEW(uint8_t, cluster->node_count)};
}

void rousing_free(Rousing *rousing)
{
    free(rousing->states);
    free(rousing->turns);
}

void rousing_hear(Rousing *rousing, const Observation *seen)
{
    if (seen->kind == OBSERVED_NODE_STATE)
        rousing->states[seen->node] = (uint8_t)seen->code;
}

bool rousing_holds(const Rousing *rousing, uint32_t node)
{
    return rousing->turns[node] == TURN_NOW;
}

static bool sleeps(const Rousing *rousing, uint32_t node)
{
    return rousing->cluster->nodes[node].may_switch &&
           (rousing->states[node] == NODE_OFF || rousing->states[node] == NODE_HALTING);
}

// The jobs that wait would not take the nodes that are on, but may fill any that is woken.
static uint32_t wake_what_fits(Rousing *rousing, Indices *to_wake)
{
    const Cluster *cluster = rousing->cluster;
    double watts = 0, awake = 0;
    uint32_t left = 0;
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        NodeState state = rousing->states[i];
        watts += state == NODE_BOOTING ? node_peak_watts(&cluster->nodes[i])
                                       : node_rest_watts(&cluster->nodes[i], state);
        awake += state == NODE_ON || state == NODE_BOOTING;
    }
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        if (!sleeps(rousing, i))
            continue;
        double added =
            node_peak_watts(&cluster->nodes[i]) - node_rest_watts(&cluster->nodes[i], rousing->states[i]);
        if (rousing->turns[i] == TURN_OVER || watts + added > rousing->power_cap_w ||
            awake + 1 > rousing->max_nodes) {
            left++;
            continue;
        }
        watts += added;
        awake++;
        rousing->states[i] = NODE_BOOTING;
        rousing->turns[i] = TURN_NOW;
        vec_push(to_wake, i);
    }
    return left;
}

uint32_t rousing_round(Rousing *rousing, Indices *to_wake)
{
    uint32_t count = rousing->cluster->node_count, to_come = 0;
    bool is_limited = !isnan(rousing->power_cap_w) || !isnan(rousing->max_nodes);
    for (uint32_t i = 0; i < count; i++)
        to_come += sleeps(rousing, i) && rousing->turns[i] != TURN_OVER;
    for (uint32_t i = 0; i < count; i++) {
        if (!is_limited)
            rousing->turns[i] = TURN_NOW;
        else if (rousing->states[i] == NODE_ON)
            rousing->turns[i] = TURN_OVER; // so the controller may switch it off, which makes room
        else if (to_come == 0 && sleeps(rousing, i))
            rousing->turns[i] = TURN_TO_COME;
    }
    return wake_what_fits(rousing, to_wake);
}
