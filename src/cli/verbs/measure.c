#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/measuring.h"
#include "cli/verb.h"
#include "report/measure/measure.h"

enum {
    COMPARING_REPEATS = 3
};

static const Option options[] = {
    {"output", 'o', "FILE", "write the report there, and not to standard error"},
    {"command", 'c', "TEXT", "a shell command; give several to compare them"},
    {"repeat", 'r', "N", "run each command N times (default: 1, or 3 to compare or tune)"},
    {"warmup", 'w', "N", "run each N times first, without counting those"},
    {"work", 0, "N", "the work that one run does, to get work a joule"},
    {"unit", 0, "TEXT", "the unit of that work, such as MFLOP"},
    {"sweep", 0, "NAME=A,B,C", "run it with each value in place of {NAME}; several make a grid"},
    {"profile", 0, NULL, "also keep each run's energy by function, for 'wattflow fit'"},
    {"tune", 0, "LEVER", "try the settings of governor, frequency, cpu_power or gpu_power"},
    {"slowdown", 0, "PERCENT", "how much longer a tuned run may take (default: 5%)"},
    {"cluster", 0, "FILE", "the settings (default: ./wattflow.yml)"},
    {0},
};

static int read_request(const Arguments *arguments, MeasureRequest *request, Error *error)
{
    for (size_t i = 0; i < arguments->options.count; i++)
        if (strcmp(arguments->options.items[i].option->name, "command") == 0)
            vec_push(&request->scripts, arguments->options.items[i].value);
        else if (strcmp(arguments->options.items[i].option->name, "sweep") == 0)
            vec_push(&request->sweeps, arguments->options.items[i].value);
    request->argv = arguments->operand_count ? arguments->operands : NULL;
    request->cluster_path = arguments_get(arguments, "cluster");
    request->lever = arguments_get(arguments, "tune");
    request->work_unit = arguments_get(arguments, "unit");
    size_t commands = request->scripts.count + (request->argv != NULL);
    double repeats = commands > 1 || request->lever ? COMPARING_REPEATS : 1, warmups = 0;
    if (arguments_positive(arguments, "repeat", QUANTITY_COUNT, &repeats, error) < 0 ||
        arguments_quantity(arguments, "warmup", QUANTITY_COUNT, &warmups, error) < 0 ||
        arguments_positive(arguments, "work", QUANTITY_NUMBER, &request->work, error) < 0 ||
        arguments_quantity(arguments, "slowdown", QUANTITY_FRACTION, &request->slowdown, error) < 0)
        return -1;
    request->repeats = (uint32_t)repeats;
    request->warmups = (uint32_t)warmups;
    if (commands == 0)
        return error_set(error, ERROR_INPUT, "measure needs a command; see 'wattflow measure --help'");
    if (request->argv && strchr(*request->argv, ' ') && access(*request->argv, F_OK) != 0)
        return error_set(error, ERROR_INPUT, "there is no program '%s'; a line for the shell goes after -c",
                         *request->argv);
    if (request->lever && commands > 1)
        return error_set(error, ERROR_INPUT, "--tune takes one command");
    if (request->sweeps.count && (commands > 1 || request->lever))
        return error_set(error, ERROR_INPUT, "--sweep takes one command, and cannot go with --tune");
    if (request->work_unit && isnan(request->work))
        return error_set(error, ERROR_INPUT, "--unit goes with --work");
    if (arguments_get(arguments, "slowdown") && !request->lever)
        return error_set(error, ERROR_INPUT, "--slowdown goes with --tune");
    return 0;
}

static void write_report(void *as_json, const Measured *measured, FILE *file)
{
    if (*(bool *)as_json) {
        Json *document = measure_to_json(&measured->summary, &measured->comparison, &measured->components);
        json_set(document, "exit_status", json_new_integer(measured->exit_status));
        fprintf(file, "%s\n", json_to_text(document, true));
        json_free(document);
        return;
    }
    Text text = {0};
    measure_to_text(&measured->summary, &measured->comparison, &measured->components, &text);
    fputs(text_string(&text), file);
    vec_free(&text);
}

static int run(const Arguments *arguments, Error *error)
{
    const WatchOptions watch = {0};
    MeasureRequest request = {.verb = "measure",
                              .slowdown = DEFAULT_SLOWDOWN,
                              .work = NAN,
                              .watch = arguments_get(arguments, "profile") ? &watch : NULL};
    int status = read_request(arguments, &request, error);
    if (status == 0)
        status = measuring_run(&request, arguments_get(arguments, "output"), write_report,
                               &(bool){arguments->json}, error);
    vec_free(&request.scripts);
    vec_free(&request.sweeps);
    return status;
}

const Verb verb_measure = {
    .name = "measure",
    .summary = "the energy of any command, as time gives its time",
    .operands = "-- COMMAND...",
    .most_operands = SIZE_MAX,
    .wraps_command = true,
    .description =
        "Runs the command and reports its energy and power, for the whole machine and for the command's\n"
        "share, from whatever meters there are. With none, the figures are modelled, and say so.\n"
        "The command keeps its terminal, signals and exit status.",
    .example = "wattflow measure --repeat 5 -- ./heat-O2 200",
    .options = {options},
    .run = run,
};
