#include "service/fit/fit.h"

#include <string.h>

#include "cli/verb.h"
#include "report/draft.h"

static const Option options[] = {
    {"of", 0, "NAME", "what to model: energy_j (default), time_s, package_j, FUNCTION.energy_j, ..."},
    {"by", 0, "A,B", "its inputs: parameters (default), counters, or a table's columns"},
    {"where", 0, "NAME=VALUE", "use only the points with that value; may be repeated"},
    {"degree", 0, "N", "1, 2 or 3 (default: chosen by cross-validation)"},
    {"seed", 0, "N", "chooses the fifth of the points that is held out (default: 1)"},
    {"predict", 0, "A=1,B=2", "what the model expects there; may be repeated"},
    {"plot", 0, "FILE", "draw the model and its residuals as SVG"},
    {"type", 0, "TYPE", "fit power_w by busy_cores, and write it into the settings for those nodes"},
    {"cluster", 0, "FILE", "the settings for --type (default: ./wattflow.yml)"},
    {0},
};

static int read_request(const Arguments *arguments, FitRequest *request, Error *error)
{
    static char last[] = "last", *const latest[] = {last, NULL};
    *request =
        (FitRequest){arguments->operand_count ? arguments->operands : latest, arguments_get(arguments, "of"),
                     arguments_get(arguments, "by"), .node_type = arguments_get(arguments, "type"),
                     .cluster_path = arguments_get(arguments, "cluster")};
    for (size_t i = 0; i < arguments->options.count; i++) {
        const GivenOption *given = &arguments->options.items[i];
        if (strcmp(given->option->name, "where") == 0)
            vec_push(&request->conditions, given->value);
        if (strcmp(given->option->name, "predict") == 0)
            vec_push(&request->questions, given->value);
    }
    double degree = 0, seed = 1;
    if (arguments_positive(arguments, "degree", QUANTITY_COUNT, &degree, error) < 0 ||
        arguments_quantity(arguments, "seed", QUANTITY_COUNT, &seed, error) < 0)
        return -1;
    request->degree = (size_t)degree;
    request->seed = (uint64_t)seed;
    if (degree > MOST_DEGREE)
        return error_set(error, ERROR_INPUT, "--degree is at most %d", MOST_DEGREE);
    // This also spares a table whose name was given as the plot's by mistake.
    const char *plot = arguments_get(arguments, "plot"), *ending = plot ? strrchr(plot, '.') : NULL;
    if (ending && !strchr(ending, '/') && strcasecmp(ending, ".svg") != 0)
        return error_set(error, ERROR_INPUT, "--plot draws SVG, so name a .svg file, not %s", plot);
    if (!request->node_type)
        return request->cluster_path ? error_set(error, ERROR_INPUT, "--cluster goes with --type") : 0;
    if (request->output || request->inputs)
        return error_set(error, ERROR_INPUT,
                         "--type always fits power_w by busy_cores, so it takes no --of or --by");
    request->output = "power_w";
    request->inputs = "busy_cores";
    return 0;
}

static int write_plot(const Fit *fit, const char *path, Error *error)
{
    Output output;
    if (draft_open(&output, path, error) < 0)
        return -1;
    fit_write_svg(fit, output.file);
    return output_close(&output, 0, error);
}

static void print_answer(const FitAnswer *answer, bool as_json)
{
    Text text = {0};
    for (uint32_t i = 0; i < answer->warnings.list.count; i++)
        print_notice("warning: %s", names_at(&answer->warnings, i));
    if (as_json)
        print_json(fit_to_json(answer));
    else
        fit_to_text(answer, &text);
    print_text(&text);
}

static int run(const Arguments *arguments, Error *error)
{
    FitRequest request;
    Fitted fitted = {0};
    int status = read_request(arguments, &request, error) < 0 ? -1 : fit_model(&request, &fitted, error);
    if (status == 0 && arguments_get(arguments, "plot"))
        status = write_plot(&fitted.answer.fit, arguments_get(arguments, "plot"), error);
    if (status == 0)
        print_answer(&fitted.answer, arguments->json);
    fitted_free(&fitted);
    vec_free(&request.conditions);
    vec_free(&request.questions);
    return status;
}

const Verb verb_fit = {
    .name = "fit",
    .summary = "fit a model of time or energy to measured runs",
    .operands = "[RUN|FILE]...",
    .most_operands = SIZE_MAX,
    .description = "Fits a polynomial to the runs of 'measure --sweep' (default: the last) or to a table, "
                   "and tests it on\n"
                   "points that were held out.",
    .example = "wattflow fit last --of energy_j --predict side=275 --plot energy.svg",
    .options = {options},
    .run = run,
};
