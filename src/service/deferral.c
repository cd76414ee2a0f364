#include "service/deferral.h"

#include "base/clock.h"
#include "base/dates.h"
#include "base/text.h"
#include "base/units.h"
#include "format/settings.h"
#include "format/workflow_reader.h"
#include "record/learned.h"
#include "service/run/here.h"

#define MARGIN 1.3      // on the time that the work should take
#define LEAST_GAIN 0.02 // of the rate, for which it is worth waiting

// No schedule that leaves no core idle while a task waits takes longer than the work over the cores, plus the
// longest path on the slowest (Graham's bound). NAN if some task's time is unknown.
static double longest_seconds(const Workflow *workflow, const Priors *priors, const Cluster *cluster)
{
    double capacity = 0, slowest = INFINITY, overhead_s = 0, boot_s = 0, work_s = 0, path_s = 0;
    for (const Node *node = cluster->nodes; node < cluster->nodes + cluster->node_count; node++) {
        double speed = fmin(isnan(node->speed) ? 1 : node->speed,
                            priors->type_speed ? priors->type_speed[node->type] : NAN) /
                       node->full_slowdown;
        capacity += node->cores * speed;
        slowest = fmin(slowest, speed);
        overhead_s = fmax(overhead_s, node->task_overhead_s + cluster->start_delay_s);
        boot_s = fmax(boot_s, node->may_switch ? node->boot_s : 0);
    }
    const Graph *graph = &workflow->graph;
    double *starts_s = NEW(double, graph->task_count);
    for (uint32_t place = 0; place < graph->task_count; place++) {
        uint32_t task = graph->order[place];
        const TaskNeeds *needs = &graph->needs[task];
        double seconds = priors->task_s ? priors->task_s[task] : NAN;
        seconds =
            needs->role == ROLE_JOIN
                ? 0
                : overhead_s + (isnan(seconds) && priors->kind_s ? priors->kind_s[needs->kind] : seconds);
        work_s += seconds * needs->cores;
        double end_s = starts_s[task] + seconds / slowest;
        path_s = fmax(path_s, end_s);
        for (uint32_t i = graph->children.start[task]; i < graph->children.start[task + 1]; i++)
            starts_s[graph->children.items[i]] = fmax(starts_s[graph->children.items[i]], end_s);
    }
    free(starts_s);
    return boot_s + work_s / capacity + path_s;
}

static void consider(Deferral *deferral, const Rate *rate, int64_t now_us, int64_t delay_us,
                     int64_t latest_us)
{
    if (delay_us <= 0 || delay_us > latest_us)
        return;
    double mean = rate_mean(rate, now_us + delay_us, now_us + delay_us + us_from_seconds(deferral->length_s));
    bool is_first = deferral->delay_s == 0;
    if (mean < deferral->rate_then - (is_first ? LEAST_GAIN : 1e-9) * fabs(deferral->rate_then)) {
        deferral->rate_then = mean;
        deferral->delay_s = us_to_seconds(delay_us);
    }
}

int deferral_choose(Deferral *deferral, const Workflow *workflow, const Priors *priors,
                    const Cluster *cluster, const Site *site, double deadline_s, Error *error)
{
    const Rate *rate = deferral->is_carbon ? &site->carbon : &site->price;
    if (isnan(deadline_s))
        return error_set(error, ERROR_INPUT, "--minimise may put the work off, so it needs a --deadline");
    if (rate->points.count == 0)
        return error_set(error, ERROR_INPUT, "--minimise needs a series over time: --%s FILE",
                         deferral->is_carbon ? "carbon" : "price");
    int64_t now_us = site->start_unix_us ? site->start_unix_us : clock_unix_us();
    double length_s = longest_seconds(workflow, priors, cluster);
    *deferral = (Deferral){0, isnan(length_s) ? NAN : fmax(length_s, 1), NAN, NAN, deferral->is_carbon};
    if (isnan(length_s))
        return 0;
    int64_t length_us = us_from_seconds(deferral->length_s),
            latest_us = us_from_seconds(fmax(deadline_s - MARGIN * deferral->length_s, 0));
    deferral->rate_now = deferral->rate_then = rate_mean(rate, now_us, now_us + length_us);
    if (isnan(deferral->rate_now))
        return error_set(error, ERROR_INPUT, "%s has no figures for the %s from %s UTC", rate->file,
                         units_show(deferral->length_s, QUANTITY_SECONDS).text, date_show(now_us).text);
    // The mean is least where one end of the work meets a change of the rate, or at the last moment.
    for (size_t i = 0; i < rate->points.count; i++) {
        consider(deferral, rate, now_us, rate->points.items[i].unix_us - now_us, latest_us);
        consider(deferral, rate, now_us, rate->points.items[i].unix_us - now_us - length_us, latest_us);
    }
    consider(deferral, rate, now_us, latest_us, latest_us);
    return 0;
}

int deferral_choose_for_run(Deferral *deferral, const char *path, const Choices *choices, uint32_t cores_here,
                            const Site *site, Error *error)
{
    Settings *settings = settings_load(choices->cluster_path, error);
    Workflow *workflow = settings ? workflow_read(path, error) : NULL;
    int result = -1;
    if (workflow) {
        if (cores_here != NO_INDEX) {
            here_choose_node(settings, cores_here);
            here_narrow(settings, workflow, cores_here);
        }
        Priors priors = learned_priors(workflow, &settings->cluster);
        result =
            settings->cluster.node_count
                ? deferral_choose(deferral, workflow, &priors, &settings->cluster, site,
                                  choices->goal.deadline_s, error)
                : error_set(error, ERROR_INPUT,
                            "--minimise needs the pool's nodes in the settings; 'wattflow init' writes them");
        priors_free(&priors);
    }
    workflow_destroy(workflow);
    settings_destroy(settings);
    return result;
}

char *deferral_describe(const Deferral *deferral)
{
    const char *unit = deferral->is_carbon ? " g" : "";
    if (isnan(deferral->length_s))
        return text_format("The work starts at once, since no earlier run tells how long it takes.");
    if (deferral->delay_s == 0)
        return text_format(
            "The work starts at once, since no later time within the deadline is better than %.4g%s a kWh.",
            deferral->rate_now, unit);
    return text_format("The work waits %s, for a mean of %.4g%s a kWh instead of %.4g%s.",
                       units_show(deferral->delay_s, QUANTITY_SECONDS).text, deferral->rate_then, unit,
                       deferral->rate_now, unit);
}
