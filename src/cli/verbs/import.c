#include "service/import/import.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "cli/verb.h"
#include "report/columns.h"
#include "report/profile/profile.h"
#include "report/summary.h"
#include "service/profile/spans.h"

enum {
    MOST_SHOWN_NODES = 16
};

static const Option options[] = {
    {"power", 0, "FILE", "a log of the nodes' power or energy; may be repeated"},
    {"power-columns", 0, "MAP", "which columns it has, such as time=1,n1=3*4+5*6"},
    {"power-unit", 0, "UNIT", "the unit of its numbers, such as mW or kWh, if no heading says"},
    {"power-offset", 0, "TIME", "add this to its times, such as 2h or -90s"},
    {"spans", 0, "FILE", "in place of a log: named spans of time, to share the power log among"},
    {"cluster", 0, "FILE", "the nodes and their watts (default ./wattflow.yml)"},
    {"curve", 0, "FILE", "a table of load and watts, for one machine that ran everything"},
    {"cores", 0, "N", "the cores of each node, if no cluster file says"},
    {"shared", 0, NULL, "others used the nodes too: charge only the reserved share"},
    {"dedicated", 0, NULL, "the run had the nodes to itself: charge all their power"},
    {"write-cluster", 0, "FILE", "write the nodes and their fitted models as a new cluster file"},
    {0},
};

static int refuse_clashes(const Arguments *arguments, Error *error)
{
    static const Clash clashes[] = {
        {"shared", "dedicated"}, {"curve", "cluster"},   {"cores", "cluster"},
        {"spans", "cluster"},    {"spans", "curve"},     {"spans", "cores"},
        {"spans", "shared"},     {"spans", "dedicated"}, {"spans", "write-cluster"}};
    if (arguments_refuse_clashes(arguments, clashes, COUNT_OF(clashes), error) < 0)
        return -1;
    for (const Option *option = options + 1; strcmp(option->name, "cluster") != 0; option++)
        if (arguments_get(arguments, option->name) && !arguments_get(arguments, "power"))
            return error_set(error, ERROR_INPUT, "--%s needs --power", option->name);
    if ((arguments->operand_count > 0) == (arguments_get(arguments, "spans") != NULL))
        return error_set(error, ERROR_INPUT,
                         "import needs either a LOG or --spans; see 'wattflow import --help'");
    return 0;
}

static int read_offset(const char *text, double *seconds, Error *error)
{
    *seconds = NAN;
    if (text && units_parse(text + (*text == '-' || *text == '+'), QUANTITY_SECONDS, seconds, error) < 0)
        return error_prefix(error, "--power-offset");
    if (*seconds > 1e10)
        return error_set(error, ERROR_INPUT, "--power-offset is at most 300 years");
    *seconds *= text && *text == '-' ? -1 : 1;
    return 0;
}

// `power_paths` has room for every option.
static int read_arguments(const Arguments *arguments, const char **power_paths, ImportOptions *chosen,
                          Error *error)
{
    *chosen = (ImportOptions){
        .paths = (const char *const *)arguments->operands,
        .path_count = arguments->operand_count,
        .power = {power_paths, 0, arguments_get(arguments, "power-columns"),
                  arguments_get(arguments, "power-unit"), false},
        .curve_path = arguments_get(arguments, "curve"),
        .cluster_path = arguments_get(arguments, "cluster"),
        .new_cluster_path = arguments_get(arguments, "write-cluster"),
        .sharing = arguments_get(arguments, "shared")      ? SHARING_SHARED
                   : arguments_get(arguments, "dedicated") ? SHARING_DEDICATED
                                                           : SHARING_UNSTATED,
    };
    for (size_t i = 0; i < arguments->options.count; i++)
        if (strcmp(arguments->options.items[i].option->name, "power") == 0)
            power_paths[chosen->power.path_count++] = arguments->options.items[i].value;
    double cores = 0;
    if (refuse_clashes(arguments, error) < 0 ||
        read_offset(arguments_get(arguments, "power-offset"), &chosen->power_offset_s, error) < 0 ||
        arguments_positive(arguments, "cores", QUANTITY_COUNT, &cores, error) < 0)
        return -1;
    chosen->cores = (uint32_t)cores;
    return cores <= UINT16_MAX ? 0 : error_set(error, ERROR_INPUT, "--cores is at most %d", UINT16_MAX);
}

static Json *nodes_to_json(const ImportResult *result)
{
    const Cluster *cluster = &result->settings->cluster;
    Json *list = json_new_list();
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        Json *node = json_append(list, json_new_map());
        json_set(node, "name", json_new_text(cluster->nodes[i].name));
        json_set(node, "cores", json_new_integer(cluster->nodes[i].cores));
        json_set(node, "energy_j", json_new_number(result->accounts[i].total_j));
        json_set(node, "energy_basis", json_new_text(energy_basis_name(result->accounts[i].basis)));
        json_set(node, "idle_w", json_new_number(cluster->nodes[i].idle_watts));
        json_set(node, "busy_w", json_new_number(cluster->nodes[i].busy_watts));
        json_set(node, "fit_error_w", json_new_number(result->fit_error_w[i]));
    }
    return list;
}

static Json *to_json(const ImportResult *result, const char *notes)
{
    Json *json = summary_to_json(&result->summary);
    json_set(json, "format", json_new_text(result->format));
    json_set(json, "has_edges", json_new_bool(result->has_edges));
    json_set(json, "shared_nodes", json_new_bool(result->is_shared));
    json_set(json, "energy_low_j", json_new_number(result->low_j));
    json_set(json, "energy_high_j", json_new_number(result->high_j));
    json_set(json, "after_end_j", json_new_number(result->after_end_j));
    Json *fields = json_set(json, "would_narrow", json_new_list());
    for (const char *const *field = result->narrowing; *field; field++)
        json_append(fields, json_new_text(*field));
    json_set(json, "notes", json_new_lines(notes));
    json_set(json, "nodes", nodes_to_json(result));
    return json;
}

static void add_range(const ImportResult *result, Text *text)
{
    if (isnan(result->low_j))
        return;
    text_add_format(text, "Range   %s to %s, since the machines are not known\n        To narrow it, ",
                    units_show(result->low_j, QUANTITY_JOULES).text,
                    units_show(result->high_j, QUANTITY_JOULES).text);
    for (size_t i = 0; result->narrowing[i]; i++)
        text_add_format(text, "%s%s%s", i ? ", " : "log ", result->narrowing[i],
                        result->narrowing[i + 1] ? "" : "; or ");
    text_add(text, "give --power, --curve or --cluster\n");
}

static void add_fitted_nodes(const ImportResult *result, Text *text)
{
    const Cluster *cluster = &result->settings->cluster;
    Columns table =
        columns_begin((const char *const[]){"Node", "Cores", "Energy", "Idle", "Busy", "Fit error", NULL});
    uint32_t fitted = 0;
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        if (isnan(result->fit_error_w[i]) || ++fitted > MOST_SHOWN_NODES)
            continue;
        columns_add(&table, cluster->nodes[i].name);
        columns_add_format(&table, "%u", cluster->nodes[i].cores);
        columns_add_quantity(&table, result->accounts[i].total_j, QUANTITY_JOULES);
        columns_add_quantity(&table, cluster->nodes[i].idle_watts, QUANTITY_WATTS);
        columns_add_quantity(&table, cluster->nodes[i].busy_watts, QUANTITY_WATTS);
        columns_add_quantity(&table, result->fit_error_w[i], QUANTITY_WATTS);
    }
    size_t before = text->count;
    text_add_char(text, '\n');
    columns_finish(&table, text);
    if (fitted > MOST_SHOWN_NODES)
        text_add_format(text, "and %u more; --json lists them all\n", fitted - MOST_SHOWN_NODES);
    text->count = fitted ? text->count : before;
}

static void print_notes(const Notes *notes, Text *lines)
{
    notes_to_text(notes, lines);
    for (const char *line = text_string(lines); *line; line = strchr(line, '\n') + 1)
        fprintf(stderr, "wattflow: note: %.*s\n", (int)strcspn(line, "\n"), line);
}

static int run_spans(const Arguments *arguments, const ImportOptions *chosen, Error *error)
{
    ImportedSpans result;
    Text notes = {0}, text = {0};
    int status = import_spans(arguments_get(arguments, "spans"), &chosen->power,
                              isnan(chosen->power_offset_s) ? 0 : chosen->power_offset_s, &result, error);
    print_notes(&result.notes, &notes);
    if (status == 0 && arguments->json) {
        Json *json = summary_to_json(&result.summary);
        profile_to_json(&result.profile, 0, json);
        print_json(json);
    } else if (status == 0) {
        summary_to_text(&result.summary, &text);
        profile_to_text(&result.profile, &USUAL_PROFILE_VIEW, &text);
    }
    print_text(&text);
    vec_free(&notes);
    imported_spans_free(&result);
    return status;
}

static void print_result(const ImportResult *result, bool as_json)
{
    Text notes = {0}, text = {0};
    print_notes(&result->notes, &notes);
    if (as_json) {
        print_json(to_json(result, notes.items));
    } else {
        summary_to_text(&result->summary, &text);
        add_range(result, &text);
        text_add(&text, NEXT_IS_THE_REPORT);
        add_fitted_nodes(result, &text);
    }
    print_text(&text);
    vec_free(&notes);
}

// Without them a job has no CPU time, which can halve the figure.
static void warn_of_missed_benchmarks(const Arguments *arguments)
{
    if (arguments->operand_count == 1 &&
        fnmatch("?(*/).snakemake?(/metadata)?(/)", arguments->operands[0], FNM_EXTMATCH) == 0)
        print_notice("no benchmark files are read from .snakemake; give the folder that holds it, to count "
                     "their CPU time");
}

static int run(const Arguments *arguments, Error *error)
{
    const char **power_paths = NEW(const char *, arguments->options.count);
    ImportOptions chosen;
    ImportResult result = {0};
    int status = read_arguments(arguments, power_paths, &chosen, error);
    if (status == 0 && arguments_get(arguments, "spans"))
        status = run_spans(arguments, &chosen, error);
    else if (status == 0 && (status = import_run(&chosen, &result, error)) == 0) {
        warn_of_missed_benchmarks(arguments);
        print_result(&result, arguments->json);
    }
    import_result_free(&result);
    free(power_paths);
    return status;
}

const Verb verb_import = {
    .name = "import",
    .summary = "turn another tool's log into a run, with its energy",
    .operands = "LOG...",
    .most_operands = SIZE_MAX,
    .description =
        "Reads an HTCondor or DAGMan event log, a Nextflow trace, a Snakemake folder or benchmarks, the "
        "output\n"
        "of sacct or condor_history, a WfFormat instance, or a table of jobs. Energy is measured if there is "
        "a\n"
        "power log, and modelled otherwise. The run can then be reported on and simulated like any other.",
    .example = "wattflow import trace.txt --power power.csv --write-cluster server.yml",
    .options = {options},
    .run = run,
};
