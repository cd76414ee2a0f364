#include "service/metering/loads.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/places.h"
#include "base/sysfile.h"
#include "base/text.h"
#include "meter/bench.h"
#include "meter/wrapper_report.h"
#include "model/workflow_builder.h"
#include "service/metering/notes.h"
#include "service/run/signals.h"

#define SETTLING 0.25 // the share of a workload's time that is left out, while meters and fans catch up
#define ENDING 0.05   // and at its end, for the engine's delay
#define MOST_MODELLED 0.1

// $0 is the script that picks the wrapper, and $1 the stem of this node's files.
static const char script[] = "cd \"${TMPDIR:-/var/tmp}\" && exec \"$0\" \"$1.report\" \"$0-$(uname -m)\" "
                             "--load \"$2\" \"$3\" \"$4\" >\"$1.work\"";

static LoadPoint *last_point(const Calibration *calibration)
{
    return &calibration->points.items[calibration->points.count - 1];
}

static Workflow *make_workflow(const Loads *loads, const char *wrapper, const Calibration *calibrations,
                               size_t count)
{
    WorkflowBuilder builder;
    builder_begin(&builder, "calibrate", "calibrate", loads->folder);
    uint32_t source = builder_source(&builder, "calibrate");
    for (size_t i = 0; i < count; i++) {
        const Node *node = &loads->cluster->nodes[calibrations[i].node];
        const LoadPoint *point = last_point(&calibrations[i]);
        Text words = {0};
        char *stem = text_format("%s/%zu", loads->folder, i), *cores = text_format("%.17g", point->cores),
             *seconds = text_format("%.17g", loads->seconds);
        const char *const argv[] = {"/bin/sh", "-c", script, wrapper, stem, point->kind, cores, seconds};
        for (size_t word = 0; word < COUNT_OF(argv); word++)
            text_add_bytes(&words, argv[word], strlen(argv[word]) + 1);
        uint32_t task = builder_add_task(&builder, node->name, source, 0);
        builder_set_command(&builder, task, words.items, words.count, COUNT_OF(argv));
        free(stem);
        free(cores);
        free(seconds);
        // It asks for the whole node, so that a batch system puts nothing beside it.
        builder.workflow->graph.needs[task].cores = (uint16_t)node->cores;
        vec_free(&words);
    }
    return builder_finish(&builder);
}

static int start_tasks(Loads *loads, const Calibration *calibrations, size_t count, Error *error)
{
    char *wrapper = place_of_helper("task", error);
    if (!wrapper)
        return -1;
    uint32_t workflow = (uint32_t)loads->workflows.count;
    vec_push(&loads->workflows, make_workflow(loads, wrapper, calibrations, count));
    free(wrapper);
    int result = loads->engine->ops->add_workflow(loads->engine, loads->workflows.items[workflow], error);
    for (uint32_t task = 0; task < count && result == 0; task++) {
        Action run = {.kind = ACTION_RUN,
                      .finding = NO_INDEX,
                      .workflow = workflow,
                      .task = task,
                      .node = calibrations[task].node,
                      .attempt = 1};
        result = loads->engine->ops->act(loads->engine, &run, 1, error);
    }
    return result;
}

// Each node gets two windows, and the second is its workload once settled. The model has no say here.
static int await_tasks(Loads *loads, const Calibration *calibrations, size_t count, Error *error)
{
    Observations seen = {0};
    int result = 0;
    for (size_t ended = 0; ended < count && result == 0; seen.count = 0) {
        int64_t now_us;
        result = loads->engine->ops->wait(loads->engine, NEVER_US, &seen, &now_us, error);
        for (size_t i = 0; i < seen.count && result == 0; i++) {
            const Observation *end = &seen.items[i];
            if (end->kind != OBSERVED_TASK_ENDED)
                continue;
            const Calibration *calibration = &calibrations[end->task];
            int64_t end_us = clock_steady_us() - (now_us - end->time_us);
            monitor_cut(loads->monitor, calibration->node,
                        end_us - us_from_seconds((1 - SETTLING) * loads->seconds), NAN, (CpuUse){0});
            monitor_cut(loads->monitor, calibration->node, end_us - us_from_seconds(ENDING * loads->seconds),
                        NAN, (CpuUse){0});
            ended++;
            if (end->code != OUTCOME_SUCCEEDED)
                result = error_set(error, ERROR_FAILED,
                                   "the %s workload failed on %s with status %d; the task wrapper must run "
                                   "there, and TMPDIR or /var/tmp be writable",
                                   last_point(calibration)->kind,
                                   loads->cluster->nodes[calibration->node].name, end->exit_status);
        }
        if (signals_count() > 0)
            result = error_set(error, ERROR_FAILED, "stopped; nothing was written");
    }
    vec_free(&seen);
    return result;
}

// GPUs that have meters of their own are left out, here and below: the curve is about the cores.
static double watts_by_wrapper(const Trial *trial)
{
    double joules = 0, seconds = 0;
    for (size_t i = 0; i < trial->moments.count; i++) {
        double start_s = fmax(i ? trial->moments.items[i - 1].time_s : 0, SETTLING * trial->seconds),
               length_s = fmax(trial->moments.items[i].time_s - start_s, 0);
        joules += trial->moments.items[i].watts * length_s;
        seconds += length_s;
    }
    double watts = trial->energy.basis == BASIS_MEASURED ? joules / seconds : NAN;
    for (size_t i = 0; i < trial->components.count; i++)
        if (trial->components.items[i].counted && strcmp(trial->components.items[i].covers, "gpu") == 0)
            watts -= trial->components.items[i].joules / trial->seconds;
    return watts;
}

static double watts_by_monitor(const Loads *loads, uint32_t node)
{
    Measurement settled = {0};
    while (monitor_next(loads->monitor, node, &settled))
        continue;
    double host_j = settled.joules - settled.gpu_j;
    return settled.modelled_j < MOST_MODELLED * host_j
               ? host_j / us_to_seconds(settled.end_us - settled.start_us)
               : NAN;
}

static int check_quiet(const Loads *loads, const Node *node, const Trial *trial, Error *error)
{
    double other_cores = trial->other_cpu_s / trial->seconds;
    if (loads->even_if_busy || other_cores <= fmax(0.25, 0.02 * node->cores))
        return 0;
    return error_set(error, ERROR_FAILED,
                     "%s is busy: other processes used %.1f cores, which would spoil its figures; try when "
                     "it is quiet, or add --even-if-busy",
                     node->name, other_cores);
}

static int take_watts(const Loads *loads, Calibration *calibration, const Trial *trial, Error *error)
{
    const Node *node = &loads->cluster->nodes[calibration->node];
    ComponentTotals totals = {0};
    double watts = watts_by_monitor(loads, calibration->node);
    monitor_totals(loads->monitor, calibration->node, loads->arena, &totals);
    bool by_monitor = node->meter && monitor_watches(loads->monitor, calibration->node);
    last_point(calibration)->watts = by_monitor ? watts : watts_by_wrapper(trial);
    calibration->source = note_on_energy(by_monitor ? &totals : &trial->components, "", loads->arena);
    const char *fault = "see 'wattflow doctor', or give a table with --from";
    for (size_t i = totals.count; i-- > 0;)
        fault = totals.items[i].fault ? totals.items[i].fault : fault;
    vec_free(&totals);
    return last_point(calibration)->watts > 0
               ? 0
               : error_set(error, ERROR_FAILED, "no meter gives the power of %s: %s", node->name, fault);
}

static int read_result(const Loads *loads, Calibration *calibration, size_t task, Error *error)
{
    char *report = text_format("%s/%zu.report", loads->folder, task);
    Trial trial;
    bool good = wrapper_report_read(report, loads->arena, &trial, error) == 0 &&
                take_watts(loads, calibration, &trial, error) == 0 &&
                check_quiet(loads, &loads->cluster->nodes[calibration->node], &trial, error) == 0;
    LoadPoint *point = last_point(calibration);
    point->work_s =
        point->cores > 0 ? sysfile_number("%s/%zu.work", loads->folder, task) / loads->seconds : NAN;
    trial_free(&trial);
    unlink(report);
    free(report);
    return good ? 0 : -1;
}

int loads_run(Loads *loads, Calibration *calibrations, size_t count, Error *error)
{
    monitor_begin(loads->monitor, clock_steady_us());
    if (start_tasks(loads, calibrations, count, error) < 0 ||
        await_tasks(loads, calibrations, count, error) < 0)
        return -1;
    monitor_end(loads->monitor, clock_steady_us());
    for (size_t i = 0; i < count; i++)
        if (read_result(loads, &calibrations[i], i, error) < 0)
            return -1;
    return monitor_drain_series(loads->monitor, NULL, NULL, error);
}

void loads_free(Loads *loads)
{
    for (size_t i = 0; i < loads->workflows.count; i++)
        workflow_destroy(loads->workflows.items[i]);
    vec_free(&loads->workflows);
}
