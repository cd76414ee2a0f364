#include "report/pool/nodes.h"

#include <math.h>

#include "base/printable.h"
#include "base/units.h"
#include "model/pool/ranking.h"
#include "report/columns.h"
#include "report/components.h"

static const char *const presence_names[] = {"on", "draining", "off", "absent"};

// What a meter said; the model alone says nothing new.
static double surveyed_joules(const Survey *survey, uint32_t node)
{
    EnergyBasis basis = survey->accounts[node].basis;
    return basis == BASIS_MEASURED || basis == BASIS_MIXED ? survey->accounts[node].total_j : NAN;
}

static double if_stated(const Node *node, double watts)
{
    return node->watts_assumed ? NAN : watts;
}

static Json *node_to_json(const Cluster *cluster, const Rank *rank, const Survey *survey)
{
    const Node *node = &cluster->nodes[rank->node];
    Json *json = json_new_map();
    json_set(json, "name", json_new_text(node->name));
    json_set(json, "type", json_new_text(cluster->type_names[node->type]));
    json_set(json, "cores", json_new_integer(node->cores));
    json_set(json, "speed", json_new_number(node->speed));
    json_set(json, "idle_w", json_new_number(if_stated(node, node->idle_watts)));
    json_set(json, "busy_w", json_new_number(if_stated(node, node->busy_watts)));
    json_set(json, "work_per_j", json_new_number(rank->work_per_j));
    json_set(json, "work_rank", rank->work_rank ? json_new_integer(rank->work_rank) : NULL);
    json_set(json, "idle_rank", rank->idle_rank ? json_new_integer(rank->idle_rank) : NULL);
    if (!survey)
        return json;
    double joules = surveyed_joules(survey, rank->node);
    ComponentTotals components = survey_components(survey, rank->node);
    json_set(json, "energy_j", json_new_number(joules));
    json_set(
        json, "energy_basis",
        json_new_text(energy_basis_name(isnan(joules) ? BASIS_UNKNOWN : survey->accounts[rank->node].basis)));
    json_set(json, "mean_w", json_new_number(joules / survey->seconds));
    json_set(json, "components", components_to_json(&components, survey->seconds, 1));
    return json;
}

static void add_status(Json *json, const NodeStatus *status)
{
    json_set(json, "state", json_new_text(presence_names[status->state]));
    json_set(json, "busy_cores", json_new_number(status->busy_cores));
    json_set(json, "load", json_new_number(status->load));
    json_set(json, "memory_bytes", json_new_number(status->memory_bytes));
    json_set(json, "free_memory_bytes", json_new_number(status->free_memory_bytes));
    json_set(json, "network_bytes_s", json_new_number(status->network_bytes_s));
}

Json *nodes_to_json(const Cluster *cluster, const Survey *survey, const NodeStatus *statuses)
{
    Json *json = json_new_map(), *nodes = json_set(json, "nodes", json_new_list()),
         *types = json_set(json, "types", json_new_list());
    Rank *ranks = cluster_rank(cluster);
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        Json *item = json_append(nodes, node_to_json(cluster, &ranks[i], survey));
        if (statuses)
            add_status(item, &statuses[ranks[i].node]);
    }
    free(ranks);
    for (uint32_t type = 0; type < cluster->type_count; type++) {
        Spread spread = cluster_spread(cluster, type);
        Json *item = json_append(types, json_new_map());
        json_set(item, "name", json_new_text(cluster->type_names[type]));
        json_set(item, "nodes", json_new_integer(spread.count));
        json_set(item, "least_idle_w", json_new_number(spread.least_idle_watts));
        json_set(item, "most_idle_w", json_new_number(spread.most_idle_watts));
        json_set(item, "least_busy_w", json_new_number(spread.least_busy_watts));
        json_set(item, "most_busy_w", json_new_number(spread.most_busy_watts));
        json_set(item, "blind_idle_cost_fraction", json_new_number(spread.blind_idle_cost));
        json_set(item, "blind_busy_cost_fraction", json_new_number(spread.blind_busy_cost));
    }
    json_set(json, "watched_s", json_new_number(survey ? survey->seconds : NAN));
    return json;
}

#define ROW "%5s %9s %9s %9s %9s %6s "

static void add_row(const Cluster *cluster, const Rank *rank, const Survey *survey, Text *text)
{
    const Node *node = &cluster->nodes[rank->node];
    text_add_format(text, ROW, rank->work_rank ? units_show(rank->work_rank, QUANTITY_COUNT).text : "-",
                    units_show(1000 * rank->work_per_j, QUANTITY_NUMBER).text,
                    rank->idle_rank ? units_show(rank->idle_rank, QUANTITY_COUNT).text : "-",
                    units_show(if_stated(node, node->idle_watts), QUANTITY_WATTS).text,
                    units_show(if_stated(node, node->busy_watts), QUANTITY_WATTS).text,
                    units_show(node->cores, QUANTITY_COUNT).text);
    if (survey)
        text_add_format(
            text, "%9s%c",
            units_show(surveyed_joules(survey, rank->node) / survey->seconds, QUANTITY_WATTS).text,
            survey->accounts[rank->node].basis == BASIS_MIXED ? '*' : ' ');
    text_add_char(text, ' ');
    text_add_printable(text, node->name);
    text_add(text, " (");
    text_add_printable(text, cluster->type_names[node->type]);
    text_add(text, ")\n");
}

static void add_spread(const Cluster *cluster, uint32_t type, Text *text)
{
    Spread spread = cluster_spread(cluster, type);
    if (spread.count < 2)
        return;
    text_add_printable(text, cluster->type_names[type]);
    if (spread.blind_idle_cost == 0 && spread.blind_busy_cost == 0) {
        text_add_format(text,
                        ": the settings give all %u nodes the same watts. Real ones differ, and 'wattflow "
                        "calibrate' shows how.\n",
                        spread.count);
        return;
    }
    text_add_format(text,
                    ": %u nodes idle at %s to %s, and draw %s to %s at full load. Half of them, picked as if "
                    "they were equal,\n"
                    "  draw %s more than the best half when idle, and %s more at full load.\n",
                    spread.count, units_show(spread.least_idle_watts, QUANTITY_WATTS).text,
                    units_show(spread.most_idle_watts, QUANTITY_WATTS).text,
                    units_show(spread.least_busy_watts, QUANTITY_WATTS).text,
                    units_show(spread.most_busy_watts, QUANTITY_WATTS).text,
                    units_show(spread.blind_idle_cost, QUANTITY_FRACTION).text,
                    units_show(spread.blind_busy_cost, QUANTITY_FRACTION).text);
}

static void add_statuses(const Cluster *cluster, const Survey *survey, const NodeStatus *statuses, Text *text)
{
    Columns columns = columns_begin((const char *const[]){"NODE", "STATE", "BUSY CORES", "LOAD",
                                                          "FREE MEMORY", "MEMORY", "NETWORK", "POWER", NULL});
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        const NodeStatus *status = &statuses[node];
        columns_add(&columns, cluster->nodes[node].name);
        columns_add(&columns, presence_names[status->state]);
        columns_add_quantity(&columns, status->busy_cores, QUANTITY_COUNT);
        columns_add_quantity(&columns, status->load, QUANTITY_NUMBER);
        columns_add_quantity(&columns, status->free_memory_bytes, QUANTITY_BYTES);
        columns_add_quantity(&columns, status->memory_bytes, QUANTITY_BYTES);
        columns_add_quantity(&columns, status->network_bytes_s, QUANTITY_BYTES_S);
        columns_add_quantity(&columns, surveyed_joules(survey, node) / survey->seconds, QUANTITY_WATTS);
    }
    columns_finish(&columns, text);
    text_add_char(text, '\n');
}

void nodes_to_text(const Cluster *cluster, const Survey *survey, const NodeStatus *statuses, Text *text)
{
    if (survey && statuses)
        add_statuses(cluster, survey, statuses, text);
    text_add_format(text, ROW "%s NODE\n", "RANK", "WORK/kJ", "IDLE RANK", "IDLE", "BUSY", "CORES",
                    survey ? " MEASURED " : "");
    Rank *ranks = cluster_rank(cluster);
    for (uint32_t i = 0; i < cluster->node_count; i++)
        add_row(cluster, &ranks[i], survey, text);
    free(ranks);
    text_add(text, "\nWork is in core-seconds at speed 1, with every core in use; a speed that is not stated "
                   "counts as 1.\n");
    uint32_t stated = 0;
    for (uint32_t i = 0; i < cluster->node_count; i++)
        stated += !cluster->nodes[i].watts_assumed;
    if (stated < cluster->node_count)
        text_add(text,
                 "A node is ranked once the settings have its watts, which 'wattflow calibrate' measures.\n");
    if (survey) {
        text_add_format(text,
                        "The measured figure is the mean over %s; a * marks one that is partly modelled.\n",
                        units_show(survey->seconds, QUANTITY_SECONDS).text);
        outages_to_text(&survey->components, cluster, text);
    }
    for (uint32_t type = 0; type < cluster->type_count; type++)
        add_spread(cluster, type, text);
}
