#include "report/pool/pool.h"

#include <inttypes.h>

#include "report/columns.h"
#include "report/summary.h"

static double saving(const PoolComparison *comparison, const PoolOutcome *outcome)
{
    return 1 - outcome->energy.total_j / comparison->outcomes[0].energy.total_j;
}

static double boots_a_node(const PoolComparison *comparison, const PoolOutcome *outcome)
{
    return (double)outcome->boots / comparison->nodes;
}

Json *pool_comparison_to_json(const PoolComparison *comparison, const Site *site)
{
    Json *json = json_new_map();
    json_set(json, "jobs", json_new_integer((int64_t)comparison->jobs));
    json_set(json, "trimmed_jobs", json_new_integer((int64_t)comparison->trimmed));
    json_set(json, "nodes", json_new_integer(comparison->nodes));
    json_set(json, "span_s", json_new_number(comparison->span_s));
    json_set(json, "idle_timeout_s", json_new_number(comparison->idle_timeout_s));
    json_set(json, "energy_basis", json_new_text(energy_basis_name(BASIS_MODELLED)));
    json_set(json, "watts_assumed", json_new_bool(comparison->watts_assumed));
    json_set(json, "currency", json_new_text(site->currency));
    Json *rows = json_set(json, "policies", json_new_list());
    for (const PoolOutcome *outcome = comparison->outcomes; outcome < comparison->outcomes + POOL_POLICIES;
         outcome++) {
        Json *row = json_append(rows, json_new_map());
        json_set(row, "policy", json_new_text(outcome->policy));
        json_set(row, "energy_j", json_new_number(outcome->energy.total_j));
        json_set(row, "energy_kwh", json_new_number(outcome->energy.total_j / JOULES_A_KWH));
        json_set(row, "energy_parts", account_parts_to_json(&outcome->energy));
        json_set(row, "saving_percent", json_new_number(100 * saving(comparison, outcome)));
        json_set(row, "cost", json_new_number(outcome->cost));
        json_set(row, "co2_g", json_new_number(outcome->co2_g));
        json_set(row, "peak_w", json_new_number(outcome->peak_w));
        json_set(row, "mean_wait_s", json_new_number(outcome->mean_wait_s));
        json_set(row, "mean_added_wait_s", json_new_number(outcome->mean_added_s));
        json_set(row, "most_added_wait_s", json_new_number(outcome->most_added_s));
        json_set(row, "boots_a_node", json_new_number(boots_a_node(comparison, outcome)));
        json_set(row, "most_boots_a_node", json_new_integer((int64_t)outcome->most_boots));
        json_set(row, "stranded_jobs", json_new_integer((int64_t)outcome->stranded));
    }
    return json;
}

void pool_comparison_to_text(const PoolComparison *comparison, const Site *site, Text *text)
{
    static const char *const headings[] = {"Policy",     "kWh",     "Saving",       "Cost",
                                           "Added wait", "At most", "Boots a node", NULL};
    text_add_format(text, "%" PRIu64 " jobs on %u nodes over %s, simulated. The idle timeout is %s.\n",
                    comparison->jobs, comparison->nodes,
                    units_show(comparison->span_s, QUANTITY_SECONDS).text,
                    units_show(comparison->idle_timeout_s, QUANTITY_SECONDS).text);
    Columns table = columns_begin(headings);
    uint64_t stranded = 0;
    for (const PoolOutcome *outcome = comparison->outcomes; outcome < comparison->outcomes + POOL_POLICIES;
         outcome++) {
        columns_add(&table, outcome->policy);
        columns_add_format(&table, "%.1f", outcome->energy.total_j / JOULES_A_KWH);
        columns_add_format(&table, "%.1f%%", 100 * saving(comparison, outcome));
        columns_add_money(&table, outcome->cost, site->currency);
        columns_add_format(&table, "%.0f s", outcome->mean_added_s);
        columns_add_format(&table, "%.0f s", outcome->most_added_s);
        columns_add_format(&table, "%.1f", boots_a_node(comparison, outcome));
        stranded += outcome->stranded;
    }
    columns_finish(&table, text);
    if (isnan(comparison->outcomes[0].cost))
        text_add(text, "For the cost, give --price: a figure, or a series that covers the whole time.\n");
    if (comparison->watts_assumed)
        text_add(text,
                 "Watts were assumed for some nodes. State them, and the boots, in a file for --cluster.\n");
    if (comparison->trimmed)
        text_add_format(text,
                        "%" PRIu64 " jobs asked for more than these nodes have, and got what there is.\n",
                        comparison->trimmed);
    if (stranded)
        text_add_format(text,
                        "Under the power cap %" PRIu64 " jobs never start, so their energy is missing.\n",
                        stranded);
}
