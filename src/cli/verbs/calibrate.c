#include "service/metering/calibrate.h"

#include <stdio.h>
#include <string.h>

#include "base/printable.h"
#include "cli/verb.h"
#include "report/pool/calibration.h"

#define USUAL_SECONDS 10

static const Option options[] = {
    {"seconds", 0, "TIME", "how long each workload runs (default: 10s)"},
    {"from", 0, "FILE", "take a CSV table of load and watts that was measured elsewhere"},
    {"node", 0, "NAME",
     "the node or type that the figures are for (default: this machine, or all of a pool)"},
    {"engine", 0, "NAME", "measure a pool's nodes, all at once, through its batch system"},
    {"even-if-busy", 0, NULL, "go on although other work uses the node"},
    {"dry-run", 0, NULL, "show the figures, and write nothing"},
    {"cluster", 0, "FILE", "the settings to write to (default: ./wattflow.yml)"},
    {0},
};

static void tell_point(void *context, const LoadPoint *point)
{
    Text text = {0};
    load_point_describe(point, &text);
    fprintf(stderr, "measuring %s for %s\n", text_string(&text),
            units_show(((CalibrateRequest *)context)->seconds, QUANTITY_SECONDS).text);
    vec_free(&text);
}

static void tell_notice(const char *sentence)
{
    print_notice("%s", sentence);
}

static void print_as_json(const Calibrated *result)
{
    Json *document = json_new_map(), *nodes = json_set(document, "nodes", json_new_list());
    for (size_t i = 0; i < result->nodes.count; i++)
        json_append(nodes, calibration_to_json(&result->calibrations.items[i], &result->nodes.items[i]));
    json_set(document, "written", json_new_text(result->path));
    print_json(document);
}

static void print_as_text(const Calibrated *result, FILE *file)
{
    Text text = {0};
    for (size_t i = 0; i < result->nodes.count; i++)
        calibration_to_text(&result->calibrations.items[i], &result->nodes.items[i], &text);
    if (result->path) {
        text_add(&text, "The figures are now in ");
        text_add_printable(&text, result->path);
        text_add(&text, ".\n");
    }
    fputs(text_string(&text), file);
    vec_free(&text);
}

static int run(const Arguments *arguments, Error *error)
{
    const char *engine = arguments_get(arguments, "engine");
    CalibrateRequest request = {.cluster_path = arguments_get(arguments, "cluster"),
                                .node = arguments_get(arguments, "node"),
                                .engine = engine && strcasecmp(engine, "local") != 0 ? engine : NULL,
                                .table_path = arguments_get(arguments, "from"),
                                .seconds = USUAL_SECONDS,
                                .even_if_busy = arguments_get(arguments, "even-if-busy"),
                                .dry_run = arguments_get(arguments, "dry-run"),
                                .on_point = tell_point,
                                .on_notice = tell_notice,
                                .context = &request};
    if (arguments_positive(arguments, "seconds", QUANTITY_SECONDS, &request.seconds, error) < 0)
        return -1;
    Calibrated result;
    int status = calibrate(&request, &result, error);
    // Figures that could not be written are still shown.
    if (status == 0 && arguments->json)
        print_as_json(&result);
    else
        print_as_text(&result, status == 0 ? stdout : stderr);
    status = status < 0 && result.signal ? 128 + result.signal : status;
    calibrated_free(&result);
    return status;
}

const Verb verb_calibrate = {
    .name = "calibrate",
    .summary = "measure a node's power at each load, and write it into the settings",
    .operands = "",
    .description =
        "Measures idle power, a curve from no load to full, and memory and disk workloads; and each\n"
        "frequency step if the settings allow that lever. The file keeps its comments.",
    .example = "wattflow calibrate --from load-watts.csv --node r630 --cluster lab.yml --dry-run",
    .options = {options},
    .run = run,
};
