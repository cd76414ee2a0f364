// The watts that Slurm gathers from its nodes, all in one question. Slurm's figure for a job is that of its
// whole nodes, so it is not used: the ledger shares a node's draw among all who are on it.
#include <math.h>
#include <string.h>

#include "base/containers/names.h"
#include "batch/slurm.h"
#include "device/child.h"
#include "meter/kinds.h"

#define INTERVAL_US 5000000 // Slurm itself asks far more rarely

typedef struct {
    Meter meter;
    Names names;
    VEC(uint32_t) nodes; // by name
    bool knows_component;
    Component component;
} Gatherer;

static int learn_component(Gatherer *gatherer, Error *error)
{
    Text config = {0};
    int result = slurm_run(&config, error, "scontrol", "show", "config");
    const char *source = result == 0 ? slurm_energy_source(config.items, &gatherer->meter.arena) : NULL;
    vec_free(&config);
    if (!source)
        return result < 0
                   ? -1
                   : error_set(
                         error, ERROR_FAILED,
                         "Slurm gathers no energy; that takes AcctGatherEnergyType and AcctGatherNodeFreq");
    gatherer->component = strstr(source, "rapl")  ? COMPONENT_PACKAGE
                          : strstr(source, "gpu") ? COMPONENT_GPU
                                                  : COMPONENT_NODE;
    gatherer->knows_component = true;
    return 0;
}

// The controller keeps the last reading of a node that has gone, and 0 for one that has given none.
static double watts_in(const char *line, Arena *arena)
{
    const char *state = slurm_value(line, "State", arena);
    double watts = strtod(slurm_value(line, "CurrentWatts", arena), NULL);
    // Before 21.08, the signs of that were * and POWER.
    bool is_gone = strchr(state, '*') || HAS_FLAG(&(SlurmNode){.state = state}, "DOWN", "NOT_RESPONDING",
                                                  "POWERED_DOWN", "POWERING_DOWN", "POWER");
    return watts > 0 && isfinite(watts) && !is_gone ? watts : NAN;
}

static int read_watts(Meter *meter, int stop_fd, Error *error)
{
    Gatherer *gatherer = (Gatherer *)meter;
    if (!gatherer->knows_component && learn_component(gatherer, error) < 0)
        return -1;
    Tool tool = {0};
    Text table = {0};
    slurm_begin(&tool, "/");
    tool_add(&tool, "scontrol", "--all", "--oneliner", "show", "nodes");
    int result = child_run(tool.words.items, NULL, stop_fd, SLURM_TIMEOUT_S, &table, error);
    text_string(&table);
    for (char *rest = table.items, *line; result == 0 && (line = strsep(&rest, "\n"));) {
        uint32_t number = names_find(&gatherer->names, slurm_value(line, "NodeName", &tool.arena));
        if (number != NO_INDEX)
            meter_report(meter,
                         meter_channel(meter, (Channel){"slurm", gatherer->component,
                                                        .node = gatherer->nodes.items[number]}),
                         watts_in(line, &tool.arena));
    }
    tool_free(&tool);
    vec_free(&table);
    return result;
}

static void close_gatherer(Meter *meter)
{
    names_free(&((Gatherer *)meter)->names);
    vec_free(&((Gatherer *)meter)->nodes);
}

static int set_up(Meter *meter, const Yaml *map, Error *error)
{
    (void)map, (void)error;
    meter->interval_us = INTERVAL_US;
    return 0;
}

static int add_node(Meter *meter, const Yaml *map, uint32_t node, Error *error)
{
    Gatherer *gatherer = (Gatherer *)meter;
    const char *name = NULL;
    if (field_text(yaml_get(map, "node"), &name, error) < 0)
        return -1;
    if (!name)
        return fields_refuse(map, error, "a meter of the kind slurm needs 'node', the node's name in Slurm");
    names_intern(&gatherer->names, name);
    vec_push(&gatherer->nodes, node);
    return 0;
}

static const MeterOps ops = {"slurm", read_watts, close_gatherer, false, false};
const MeterKind slurm_meter = {"slurm", NO_KEYS, KEYS("node"), sizeof(Gatherer), &ops, set_up, add_node};
