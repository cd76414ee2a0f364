#include "service/simulate.h"

#include <stdio.h>

#include "cli/choices.h"

enum {
    MOST_TRIED_NODES = 100000
};

static const Option options[] = {
    {"world", 0, "FILE", "the true nodes and their faults, if they differ from --cluster"},
    {"history", 0, "FILE|RUN", "an earlier run for the controller to learn from"},
    {"nodes", 0, "N", "try a cluster of this size, with the same mix of nodes"},
    {"scale", 0, "FACTOR", "multiply every runtime, those of the history too"},
    {"restore", 0, NULL, "plan for and count the boots that put the nodes back on"},
    {"compare", 0, NULL, "show every policy side by side"},
    {"sweep", 0, NULL, "show the energy at several deadlines"},
    {"schedule", 0, "FILE", "write what each node did, as CSV"},
    {"record", 0, NULL, "store the simulation as a run"},
    {0},
};

static int refuse_clashes(const Arguments *arguments, Error *error)
{
    static const char *const clashes[][2] = {
        {"compare", "sweep"},  {"compare", "policy"}, {"compare", "schedule"}, {"compare", "record"},
        {"sweep", "schedule"}, {"sweep", "record"},   {"sweep", "deadline"},   {"sweep", "slowdown"},
        {"sweep", "budget"},   {"sweep", "save"},     {"sweep", "fastest"},
    };
    for (size_t i = 0; i < COUNT_OF(clashes); i++)
        if (arguments_get(arguments, clashes[i][0]) && arguments_get(arguments, clashes[i][1]))
            return error_set(error, ERROR_INPUT, "--%s cannot go with --%s", clashes[i][0], clashes[i][1]);
    return 0;
}

static int read_arguments(const Arguments *arguments, ScenarioSources *sources, SimulateOptions *chosen,
                          Error *error)
{
    *sources = (ScenarioSources){
        .workflow = arguments->operands[0],
        .cluster_path = arguments_get(arguments, "cluster"),
        .world_path = arguments_get(arguments, "world"),
        .history = arguments_get(arguments, "history"),
        .scale = 1,
    };
    *chosen = (SimulateOptions){
        .restore = arguments_get(arguments, "restore") != NULL,
        .record = arguments_get(arguments, "record") != NULL,
        .schedule_path = arguments_get(arguments, "schedule"),
    };
    double nodes = 0;
    if (refuse_clashes(arguments, error) < 0 ||
        choices_from_arguments(&chosen->choices, arguments, error) < 0 ||
        arguments_positive(arguments, "nodes", QUANTITY_COUNT, &nodes, error) < 0 ||
        arguments_positive(arguments, "scale", QUANTITY_NUMBER, &sources->scale, error) < 0)
        return -1;
    if (nodes > MOST_TRIED_NODES)
        return error_set(error, ERROR_INPUT, "--nodes is at most %d", MOST_TRIED_NODES);
    sources->nodes = (uint32_t)nodes;
    return 0;
}

// `list` is the JSON key for several results, or NULL for just one.
static Json *to_json(const Simulations *results, const char *list)
{
    if (!list)
        return simulation_to_json(&results->items[0]);
    Json *document = json_new_map(), *rows = json_set(document, list, json_new_list());
    for (size_t i = 0; i < results->count; i++)
        json_append(rows, simulation_to_json(&results->items[i]));
    return document;
}

static int simulate_and_print(const Arguments *arguments, const Scenario *scenario,
                              const SimulateOptions *chosen, Error *error)
{
    bool compare = arguments_get(arguments, "compare"), sweep = arguments_get(arguments, "sweep");
    Simulations results = {0};
    Text text = {0};
    int status = compare ? simulate_compare(scenario, chosen, &results, error)
                 : sweep ? simulate_sweep(scenario, chosen, &results, error)
                         : simulate_one(scenario, chosen, &results, error);
    if (status == 0 && arguments->json)
        print_json(to_json(&results, compare ? "policies" : sweep ? "deadlines" : NULL));
    else if (status == 0 && (compare || sweep))
        simulations_to_table(&results, compare, &text);
    else if (status == 0)
        simulation_to_text(&results.items[0], &text);
    fputs(text_string(&text), stdout);
    if (status == 0 && !compare && !sweep && results.items[0].summary.state != RUN_SUCCEEDED)
        status = ERROR_FAILED;
    vec_free(&text);
    vec_free(&results);
    return status;
}

static int run(const Arguments *arguments, Error *error)
{
    ScenarioSources sources;
    SimulateOptions chosen;
    if (read_arguments(arguments, &sources, &chosen, error) < 0)
        return -1;
    Scenario scenario;
    int status = scenario_load(&scenario, &sources, error);
    if (status == 0)
        status = simulate_and_print(arguments, &scenario, &chosen, error);
    scenario_free(&scenario);
    return status;
}

const Verb verb_simulate = {
    .name = "simulate",
    .summary = "try a workflow on a modelled cluster, and see what it would save",
    .operands = "WORKFLOW|RUN",
    .least_operands = 1,
    .most_operands = 1,
    .description =
        "Runs the real controller on a modelled cluster. The runtimes come from a WfFormat file or a\n"
        "stored run, and the controller sees each only when its task ends. No command is run.",
    .example = "wattflow simulate last --cluster lab.yml --history last --compare",
    .options = {goal_options, controller_options, options},
    .run = run,
};
