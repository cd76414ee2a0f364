#include "report/digest/power.h"

#include <string.h>

// A bin counts as metered if readings cover this much of every node's time in it.
#define WHOLLY_METERED 0.999

Readings readings_create(uint32_t node_count, int64_t length_us)
{
    return (Readings){curve_create(TIMELINE_BINS, length_us), curve_create(TIMELINE_BINS, length_us),
                      NEW(int64_t, node_count), node_count};
}

void readings_observe(Readings *readings, const Observation *seen)
{
    if (seen->kind != OBSERVED_NODE_SAMPLE || seen->node >= readings->node_count)
        return;
    int64_t *latest_us = &readings->latest_us[seen->node];
    if (isfinite(seen->sample.watts)) {
        curve_add(&readings->watts, *latest_us, seen->time_us, seen->sample.watts);
        curve_add(&readings->nodes, *latest_us, seen->time_us, 1);
    }
    *latest_us = seen->time_us;
}

void readings_free(Readings *readings)
{
    curve_free(&readings->watts);
    curve_free(&readings->nodes);
    free(readings->latest_us);
}

// Adds `joules` in the shape of that curve, or evenly if it is empty, and releases it.
static void spread(Curve *watts, double joules, Curve shape)
{
    curve_finish(&shape);
    double area = curve_area(&shape);
    for (uint32_t i = 0; joules > 0 && i < watts->bins; i++)
        watts->values[i] +=
            joules * (area > 0 ? shape.values[i] / area : 1 / us_to_seconds(watts->length_us));
    curve_free(&shape);
}

static Curve blank(const PowerSources *sources)
{
    return curve_create(TIMELINE_BINS, sources->readings->watts.length_us);
}

static Curve shape_of_tasks(const PowerSources *sources, bool by_cores)
{
    Curve shape = blank(sources);
    for (size_t i = 0; i < sources->attempts->count; i++) {
        const ViewAttempt *attempt = &sources->attempts->items[i];
        curve_add(&shape, attempt->start_us, attempt->end_us,
                  by_cores ? sources->view->tasks.items[attempt->task].cores
                           : attempt->energy_j / attempt_seconds(attempt));
    }
    return shape;
}

static double rest_watts(const PowerSources *sources, uint32_t node, NodeState state)
{
    if (sources->model)
        return node_rest_watts(&sources->model->nodes[node], state);
    return state == NODE_OFF || state == NODE_ABSENT ? 0 : sources->view->nodes.items[node].cores;
}

static bool is_switching(NodeState state)
{
    return state == NODE_BOOTING || state == NODE_HALTING;
}

static Curve shape_of_idle(const PowerSources *sources)
{
    if (sources->view->shares_nodes)
        return shape_of_tasks(sources, true);
    Curve shape = blank(sources);
    for (uint32_t node = 0; node < sources->view->nodes.count; node++)
        curve_add(&shape, 0, shape.length_us, rest_watts(sources, node, NODE_ON));
    for (size_t i = 0; i < sources->rests->count; i++) {
        const Span *rest = &sources->rests->items[i];
        double watts = is_switching(rest->code) ? 0 : rest_watts(sources, rest->node, rest->code);
        curve_add(&shape, rest->start_us, rest->end_us, watts - rest_watts(sources, rest->node, NODE_ON));
    }
    return shape;
}

static Curve shape_of_boots(const PowerSources *sources)
{
    Curve shape = blank(sources);
    for (size_t i = 0; i < sources->rests->count; i++) {
        const Span *rest = &sources->rests->items[i];
        if (is_switching(rest->code))
            curve_add(&shape, rest->start_us, rest->end_us, rest_watts(sources, rest->node, rest->code));
    }
    return shape;
}

Power power_over_time(const PowerSources *sources)
{
    Power power = {blank(sources), 0};
    const Account *energy = &sources->view->summary->energy;
    if (energy->basis == BASIS_UNKNOWN)
        return power;
    spread(&power.watts, energy->tasks_j, shape_of_tasks(sources, false));
    spread(&power.watts, energy->idle_j, shape_of_idle(sources));
    spread(&power.watts, energy->boots_j, shape_of_boots(sources));
    spread(&power.watts, energy->total_j - curve_area(&power.watts), blank(sources));

    // A simulated meter only blurs the model that it reads.
    if (strcmp(sources->view->summary->verb, "simulate") == 0)
        return power;
    Readings *readings = sources->readings;
    curve_finish(&readings->watts);
    curve_finish(&readings->nodes);
    uint32_t metered = 0;
    for (uint32_t i = 0; i < power.watts.bins; i++)
        if (readings->nodes.values[i] > readings->node_count * WHOLLY_METERED) {
            power.watts.values[i] = readings->watts.values[i];
            metered++;
        }
    power.metered_share = (double)metered / power.watts.bins;
    return power;
}
