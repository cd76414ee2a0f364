#include "service/fit/fit.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "format/point_table.h"
#include "format/settings/settings.h"
#include "model/energy/calibration.h"
#include "numeric/fitting.h"
#include "record/points.h"
#include "service/fit/columns.h"

#define POOR_R2 0.9
#define LEAST_LOAD_SEEN 0.25 // a power model must have seen loads within this share of idle and of full

enum {
    CURVE_STEPS = 4
};

static int read_source(const char *source, Fitted *fitted, Error *error)
{
    struct stat status;
    if ((stat(source, &status) == 0 && !S_ISDIR(status.st_mode)) || strpbrk(source, "./"))
        return point_table_read(source, &fitted->points, error);
    StoredRun *run = stored_open(source, error);
    if (!run)
        return -1;
    bool has_points = stored_points(run, &fitted->points);
    if (!has_points)
        error_set(error, ERROR_INPUT, "run %s has no points to fit; 'wattflow measure --sweep' makes them",
                  stored_summary(run)->run);
    stored_close(run);
    fitted->answer.basis = "measured";
    return has_points ? 0 : -1;
}

static void find_basis(Fitted *fitted)
{
    const Points *points = &fitted->points;
    const char *name = fitted->answer.fit.output_name;
    for (size_t i = 0; fitted->answer.basis && i < points->rows.count; i++)
        if (points_get(points, i, names_find(&points->columns, MEASURED_COLUMN)).number == 0) {
            fitted->answer.basis = "modelled";
            if (text_ends_with(name, "_j") || text_ends_with(name, "_w"))
                fitted_warn(
                    fitted,
                    text_format("no meter saw all of these runs, so this is a fit to modelled energy"));
            return;
        }
}

// The count of inputs, if there is none such.
static size_t find_input(const Fit *fit, const char *name)
{
    size_t found = fit->input_count;
    for (size_t i = 0; i < fit->input_count; i++)
        if (strcmp(name, fit->input_names[i]) == 0 ||
            (found == fit->input_count && columns_is_short_for(name, fit->input_names[i])))
            found = i;
    return found;
}

static int predict(const char *question, Fitted *fitted, Error *error)
{
    const Fit *fit = &fitted->answer.fit;
    Prediction prediction = {.inputs = {NAN, NAN, NAN, NAN, NAN, NAN}};
    for (char *rest = arena_copy_text(&fitted->points.arena, question), *value;
         (value = strsep(&rest, ","));) {
        const char *name = text_trim(strsep(&value, "="));
        size_t input = find_input(fit, name), prefix;
        if (value && input == fit->input_count)
            return error_set(error, ERROR_INPUT, "--predict '%s': %s is no input of the model", question,
                             name);
        if (!value || isnan(prediction.inputs[input] = columns_read_number(text_trim(value), &prefix)))
            return error_set(error, ERROR_INPUT,
                             "--predict '%s': give each input as NAME=NUMBER, such as %s=%g", question,
                             fit->input_names[0], fit->polynomial.high[0]);
    }
    for (size_t i = 0; i < fit->input_count; i++) {
        double value = prediction.inputs[i], low = fit->polynomial.low[i], high = fit->polynomial.high[i];
        if (isnan(value))
            return error_set(error, ERROR_INPUT, "--predict '%s' gives no %s", question, fit->input_names[i]);
        if (value >= low && value <= high)
            continue;
        prediction.is_outside = true;
        fitted_warn(
            fitted,
            text_format("%s=%g is outside the range seen, %g to %g, where a polynomial can be far off",
                        fit->input_names[i], value, low, high));
    }
    prediction.output = polynomial_at(&fit->polynomial, prediction.inputs);
    vec_push(&fitted->answer.predictions, prediction);
    return 0;
}

// Beyond the loads that were seen, the curve goes on straight.
static double watts_at(const Polynomial *model, double cores)
{
    double inside = fmin(fmax(cores, model->low[0]), model->high[0]),
           step = (model->high[0] - model->low[0]) / 100;
    double watts = polynomial_at(model, &inside);
    return watts + (cores - inside) * (polynomial_at(model, &(double){inside + step}) - watts) / step;
}

static int model_node(const Polynomial *model, const Node *node, Node *result, Arena *arena, Error *error)
{
    if (model->low[0] > LEAST_LOAD_SEEN * node->cores ||
        model->high[0] < (1 - LEAST_LOAD_SEEN) * node->cores || watts_at(model, 0) <= 0)
        return error_set(error, ERROR_INPUT,
                         "the runs kept %.2g to %.2g cores busy, which does not tell what %s draws from idle "
                         "to all its %u; add runs at those loads",
                         model->low[0], model->high[0], node->name, node->cores);
    Calibration calibration = {0};
    for (int step = 0; step <= CURVE_STEPS; step++) {
        double cores = (double)node->cores * step / CURVE_STEPS;
        vec_push(&calibration.points,
                 (LoadPoint){step ? "cpu" : "idle", cores, 0, watts_at(model, cores), NAN});
    }
    *result = calibration_apply(&calibration, node, arena);
    result->steps = node->steps;
    result->step_count = node->step_count;
    vec_free(&calibration.points);
    return 0;
}

static int write_power_model(const FitRequest *request, Fitted *fitted, Error *error)
{
    if (fitted->answer.basis && strcmp(fitted->answer.basis, "measured") != 0)
        return error_set(error, ERROR_INPUT,
                         "--type needs runs that a meter saw, and these are modelled; see 'wattflow doctor'");
    Settings *settings = settings_load(request->cluster_path, error);
    if (!settings)
        return -1;
    const Cluster *cluster = &settings->cluster;
    Node *nodes = NEW(Node, cluster->node_count);
    size_t count = 0;
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < cluster->node_count; i++)
        if (strcmp(cluster->type_names[cluster->nodes[i].type], request->node_type) == 0)
            status = model_node(&fitted->answer.fit.polynomial, &cluster->nodes[i], &nodes[count++],
                                &settings->arena, error);
    if (count == 0)
        status =
            error_set(error, ERROR_INPUT, "the settings have no node of the type '%s'", request->node_type);
    if (status == 0 &&
        (status = settings_update_file(settings->nodes_file, cluster, nodes, count, error)) == 0)
        fitted->answer.settings = arena_copy_text(&fitted->points.arena, settings->nodes_file);
    free(nodes);
    settings_destroy(settings);
    return status;
}

int fit_model(const FitRequest *request, Fitted *fitted, Error *error)
{
    *fitted = (Fitted){0};
    for (char *const *source = request->sources; *source; source++)
        if (read_source(*source, fitted, error) < 0)
            return -1;
    Fit *fit = &fitted->answer.fit;
    if (columns_choose(request, fitted, error) < 0 ||
        fit_solve(fit, request->degree, request->seed, error) < 0)
        return -1;
    find_basis(fitted);
    if (fit->held_out.r2 < POOR_R2)
        fitted_warn(
            fitted,
            text_format("the model explains little of the held-out points (R2 %.2f); add points or inputs",
                        fit->held_out.r2));
    for (size_t i = 0; i < request->questions.count; i++)
        if (predict(request->questions.items[i], fitted, error) < 0)
            return -1;
    return request->node_type ? write_power_model(request, fitted, error) : 0;
}

void fitted_free(Fitted *fitted)
{
    free(fitted->answer.fit.points);
    vec_free(&fitted->answer.predictions);
    names_free(&fitted->answer.warnings);
    points_free(&fitted->points);
}
