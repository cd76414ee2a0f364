#include <stdio.h>
#include <string.h>

#include "base/printable.h"
#include "base/system/places.h"
#include "cli/arrivals.h"
#include "cli/choices.h"
#include "cli/site.h"
#include "model/loop/reasons.h"
#include "report/draft.h"
#include "report/tenants.h"
#include "service/serve/what_if_served.h"
#include "service/simulate/what_if.h"

enum {
    MOST_TRIED_NODES = 100000,
    MOST_TOLD_STARTS = 40
};

static const Option options[] = {
    {"world", 0, "FILE", "the true nodes and their faults, if they differ from --cluster"},
    {"history", 0, "FILE|RUN", "an earlier run for the controller to learn from"},
    {"nodes", 0, "N", "try a cluster of this size, with the same mix of nodes"},
    {"scale", 0, "FACTOR", "multiply every runtime, those of the history too"},
    {"restore", 0, NULL, "plan for and count the boots that put the nodes back on"},
    {"sliced", 0, NULL, "plan in slices, as a live run does, and time the longest"},
    {"ignore", 0, "FINDING", "report this finding but do not act on it; may be repeated"},
    {"compare", 0, NULL, "show every policy side by side"},
    {"sweep", 0, NULL, "show the energy at several deadlines"},
    {"schedule", 0, "FILE", "write what each node did, as CSV (- for standard output)"},
    {"record", 0, NULL, "store the simulation as a run"},
    {0},
};

static int refuse_clashes(const Arguments *arguments, Error *error)
{
    static const Clash clashes[] = {
        {"compare", "sweep"},  {"compare", "policy"}, {"compare", "schedule"}, {"compare", "record"},
        {"sweep", "schedule"}, {"sweep", "record"},   {"sweep", "deadline"},   {"sweep", "slowdown"},
        {"sweep", "budget"},   {"sweep", "save"},     {"sweep", "fastest"},    {"sweep", "minimise"},
    };
    return arguments_refuse_clashes(arguments, clashes, COUNT_OF(clashes), error);
}

static int ignore_finding(const char *name, uint32_t *ignored, Error *error)
{
    for (uint32_t kind = 0; finding_name(kind); kind++)
        if (strcmp(name, finding_name(kind)) == 0) {
            *ignored |= 1U << kind;
            return 0;
        }
    Text names = {0};
    for (uint32_t kind = 0; finding_name(kind); kind++)
        text_add_format(&names, "%s%s", kind ? ", " : "", finding_name(kind));
    error_set(error, ERROR_INPUT, "--ignore: unknown finding '%s'; the findings are %s", name,
              text_string(&names));
    vec_free(&names);
    return -1;
}

static int refuse_overwriting(const char *output, const ScenarioSources *sources, Error *error)
{
    const char *inputs[] = {sources->workflow, sources->cluster_path, sources->world_path, sources->history};
    for (size_t i = 0; output && i < COUNT_OF(inputs); i++)
        if (inputs[i] && place_is_same_file(output, inputs[i]))
            return error_set(error, ERROR_INPUT, "--schedule would overwrite %s, which is an input",
                             inputs[i]);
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
        .sliced = arguments_get(arguments, "sliced") != NULL,
        .record = arguments_get(arguments, "record") != NULL,
    };
    const char *schedule = arguments_get(arguments, "schedule");
    if (schedule && strcmp(schedule, "-") == 0) {
        if (arguments->json)
            return error_set(error, ERROR_INPUT, "--schedule - and --json cannot share standard output");
        chosen->schedule = stdout;
    }
    double nodes = 0;
    if (refuse_clashes(arguments, error) < 0 ||
        choices_from_arguments(&chosen->choices, arguments, error) < 0 ||
        arguments_positive(arguments, "nodes", QUANTITY_COUNT, &nodes, error) < 0 ||
        arguments_positive(arguments, "scale", QUANTITY_NUMBER, &sources->scale, error) < 0)
        return -1;
    for (size_t i = 0; i < arguments->options.count; i++) {
        const GivenOption *given = &arguments->options.items[i];
        if (strcmp(given->option->name, "ignore") == 0 &&
            ignore_finding(given->value, &chosen->choices.ignored, error) < 0)
            return -1;
    }
    if (nodes > MOST_TRIED_NODES)
        return error_set(error, ERROR_INPUT, "--nodes is at most %d", MOST_TRIED_NODES);
    sources->nodes = (uint32_t)nodes;
    return refuse_overwriting(schedule, sources, error);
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

static void add_starts(const Scenario *scenario, const Aim *aim, Text *text)
{
    for (size_t i = 0; i == 0 || (i < scenario->members.count && i < MOST_TOLD_STARTS); i++) {
        const Member *member = scenario->workflow ? NULL : &scenario->members.items[i];
        Text sentence = {0};
        deferral_describe(&sentence, aim, member ? member->arrival->path : NULL,
                          member ? &member->start : &scenario->start);
        text_add_printable(text, text_string(&sentence));
        text_add_char(text, '\n');
        vec_free(&sentence);
    }
}

static int simulate_single(const Scenario *scenario, SimulateOptions chosen, const char *schedule_path,
                           Simulations *results, Error *error)
{
    if (!schedule_path || chosen.schedule)
        return what_if_single(scenario, &chosen, results, error);
    Output output;
    if (draft_open(&output, schedule_path, error) < 0)
        return -1;
    chosen.schedule = output.file;
    return output_close(&output, what_if_single(scenario, &chosen, results, error), error);
}

// `aim` is NULL without --minimise.
static int simulate_and_print(const Arguments *arguments, const Scenario *scenario,
                              const SimulateOptions *chosen, const Aim *aim, Error *error)
{
    bool compare = arguments_get(arguments, "compare"), sweep = arguments_get(arguments, "sweep");
    Simulations results = {0};
    Text text = {0};
    int status =
        compare ? what_if_compare(scenario, chosen, &results, error)
        : sweep ? what_if_sweep(scenario, chosen, &results, error)
                : simulate_single(scenario, *chosen, arguments_get(arguments, "schedule"), &results, error);
    if (status == 0 && arguments->json) {
        Json *document = to_json(&results, compare ? "policies" : sweep ? "deadlines" : NULL);
        start_to_json(&scenario->start, document);
        print_json(document);
    } else if (status == 0) {
        if (compare || sweep)
            simulations_to_table(&results, compare, &text);
        else
            simulation_to_text(&results.items[0], &text);
        if (aim)
            add_starts(scenario, aim, &text);
    }
    fputs(text_string(&text), chosen->schedule ? stderr : stdout);
    if (status == 0 && !compare && !sweep && results.items[0].summary.state != RUN_SUCCEEDED)
        status = ERROR_FAILED;
    vec_free(&text);
    simulations_free(&results);
    return status;
}

static int compare_for_pool(const Arguments *arguments, const ScenarioSources *sources,
                            const Choices *choices, Error *error)
{
    static const char *const unused[] = {"deadline",  "slowdown",  "budget",  "save",
                                         "max-nodes", "fastest",   "history", "world",
                                         "scale",     "workflows", "minimise"};
    for (size_t i = 0; i < COUNT_OF(unused); i++)
        if (arguments_get(arguments, unused[i]))
            return error_set(error, ERROR_INPUT,
                             "--%s is for a workflow, and this run holds a batch system's accounts",
                             unused[i]);
    Site site = {0};
    PoolComparison comparison;
    Text text = {0};
    int status = site_from_arguments(&site, arguments, error);
    if (status == 0)
        status = served_compare(sources, choices->idle_timeout_s, choices->goal.power_cap_w, &site,
                                &comparison, error);
    if (status == 0 && arguments->json)
        print_json(pool_comparison_to_json(&comparison, &site));
    else if (status == 0)
        pool_comparison_to_text(&comparison, &site, &text);
    print_text(&text);
    site_free(&site);
    return status;
}

static int run(const Arguments *arguments, Error *error)
{
    ScenarioSources sources;
    SimulateOptions chosen;
    if (read_arguments(arguments, &sources, &chosen, error) < 0)
        return -1;
    if (arguments->operand_count == 1 && arguments_get(arguments, "compare") &&
        served_applies(sources.workflow))
        return compare_for_pool(arguments, &sources, &chosen.choices, error);
    Scenario scenario = {0};
    Arrivals arrivals;
    sources.arrivals = &arrivals;
    Aim aim = {0};
    bool minimises = arguments_get(arguments, "minimise");
    int status = arrivals_from_arguments(&arrivals, arguments, error) < 0
                     ? -1
                     : aim_from_arguments(&aim, arguments, error);
    if (status == 0 && arrivals.list.count && arguments_get(arguments, "sweep"))
        status = error_set(error, ERROR_INPUT, "--sweep is for one workflow");
    for (size_t i = 0; status == 0 && i < arrivals.list.count; i++)
        status = refuse_overwriting(arguments_get(arguments, "schedule"),
                                    &(ScenarioSources){.workflow = arrivals.list.items[i].path,
                                                       .history = arrivals.list.items[i].history,
                                                       .cluster_path = arguments_get(arguments, "workflows")},
                                    error);
    if (status == 0)
        status = scenario_load(&scenario, &sources, error);
    if (status == 0 && minimises)
        status = deferral_put_off(&scenario, &aim, &chosen.choices, error);
    if (status == 0)
        status = simulate_and_print(arguments, &scenario, &chosen, minimises ? &aim : NULL, error);
    site_free(&aim.site);
    scenario_free(&scenario);
    arrivals_free(&arrivals);
    return status;
}

const Verb verb_simulate = {
    .name = "simulate",
    .summary = "try a workflow on a modelled cluster, and see what it would save",
    .operands = "WORKFLOW|RUN...",
    .most_operands = SIZE_MAX,
    .description =
        "Runs the real controller on a modelled cluster. The runtimes come from the workflow's file or a\n"
        "stored run, and the controller sees each only when its task ends. No command is run.\n"
        "For a run imported from sacct or condor_history, --compare shows what 'serve' would save.",
    .example = "wattflow simulate last --cluster lab.yml --history last --compare",
    .options = {goal_options, controller_options, arrival_options, options, RATE_OPTIONS},
    .run = run,
};
