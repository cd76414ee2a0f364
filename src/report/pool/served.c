#include "report/pool/served.h"

#include <inttypes.h>

#include "base/units.h"

typedef struct {
    const char *key, *metric, *help; // a metric that ends in _total is a counter
    double value;
} Figure;

enum {
    FIGURE_COUNT = 16,
    TRUTH_COUNT = 3, // the first figures are true or false
};

typedef struct {
    Figure list[FIGURE_COUNT];
} Figures;

static Figures figures_of(const Served *served)
{
    return (Figures){{
        {"switching", "switching", "1 if nodes are switched, 0 if that is only advised", served->switches},
        {"in_touch", "pool_up", "1 if the last look at the pool succeeded", served->is_in_touch},
        {"capped", "capped", "1 if jobs wait for a node that the power cap has no room for",
         served->is_capped},
        {"busy_nodes", "busy_nodes", "Nodes that are in use", served->busy_nodes},
        {"queued_jobs", "queued_jobs", "Jobs that were not running when the queue was last read",
         (double)served->queued_jobs},
        {"hints", "hints", "Entries of the users' hints", served->hints},
        {"refused_hints", "refused_hints", "Hints that are stale, too long or unreadable",
         served->refused_hints},
        {"power_w", "power_watts", "Modelled draw of the pool", served->watts},
        {"energy_j", "energy_joules_total", "Modelled energy of the pool", served->joules},
        {"always_on_j", "always_on_joules_total", "The same with every node on", served->always_on_j},
        {"looks", "looks_total", "Looks at the pool", (double)served->looks},
        {"failed_looks", "failed_looks_total", "Looks that the pool did not answer",
         (double)served->failed_looks},
        {"boots", "boots_total", "Requests to switch a node on", (double)served->boots},
        {"halts", "halts_total", "Requests to switch a node off", (double)served->halts},
        {"refusals", "refusals_total", "Of those, the ones that a safety check refused",
         (double)served->refusals},
        {"reloads", "reloads_total", "Times that new settings were taken up", (double)served->reloads},
    }};
}

Json *served_to_json(const Served *served)
{
    Json *json = json_new_map();
    Figures figures = figures_of(served);
    for (int i = 0; i < FIGURE_COUNT; i++)
        json_set(json, figures.list[i].key,
                 i < TRUTH_COUNT ? json_new_bool(figures.list[i].value > 0)
                                 : json_new_number(figures.list[i].value));
    json_set(json, "energy_basis", json_new_text("modelled"));
    json_set(json, "served_s", json_new_number(served->seconds));
    Json *nodes = json_set(json, "nodes", json_new_map());
    for (int state = 0; state <= NODE_ABSENT; state++)
        json_set(nodes, node_state_name((NodeState)state), json_new_integer(served->nodes[state]));
    return json;
}

void served_to_text(const Served *served, Text *text)
{
    text_add_format(text, "Served  %s, %s %" PRIu64 " halts and %" PRIu64 " boots\n",
                    units_show(served->seconds, QUANTITY_SECONDS).text,
                    served->switches ? "asking for" : "advising", served->halts, served->boots);
    text_add_format(text, "Energy  %s%s, modelled; %s with every node on\n",
                    units_show(served->joules, QUANTITY_JOULES).text,
                    served->switches ? "" : " had the advice been taken",
                    units_show(served->always_on_j, QUANTITY_JOULES).text);
}

static void add_heading(Text *text, const char *name, const char *help)
{
    text_add_format(text, "# HELP wattflow_%s %s.\n# TYPE wattflow_%s %s\n", name, help, name,
                    text_ends_with(name, "_total") ? "counter" : "gauge");
}

void served_to_metrics(const Served *served, const Cluster *cluster, const uint8_t *states, Text *text)
{
    Figures figures = figures_of(served);
    for (const Figure *figure = figures.list; figure < figures.list + FIGURE_COUNT; figure++) {
        add_heading(text, figure->metric, figure->help);
        text_add_format(text, "wattflow_%s %.15g\n", figure->metric, figure->value);
    }
    add_heading(text, "nodes", "Nodes in each state");
    for (int state = 0; state <= NODE_ABSENT; state++)
        text_add_format(text, "wattflow_nodes{state=\"%s\"} %u\n", node_state_name((NodeState)state),
                        served->nodes[state]);
    add_heading(text, "node_on", "1 for a node that is on");
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        text_add(text, "wattflow_node_on{node=\"");
        for (const char *at = cluster->nodes[node].name; *at; at++) {
            if (*at == '"' || *at == '\\')
                text_add_char(text, '\\');
            text_add_char(text, *at);
        }
        text_add(text, states[node] == NODE_ON ? "\"} 1\n" : "\"} 0\n");
    }
}
