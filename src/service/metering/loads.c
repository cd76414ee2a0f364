#include "service/metering/loads.h"

#include <string.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "meter/bench.h"
#include "meter/wrapper_report.h"
#include "model/workflow/builder.h"
#include "service/metering/notes.h"
#include "service/run/signals.h"

#define SETTLING 0.25 // the share of a workload's time that is left out, while meters and fans catch up
#define ENDING 0.05   // and at its end
#define MOST_MODELLED 0.1
#define LEAST_LOAD 0.8 // of the cores that a workload is meant to keep busy
#define WORKLOAD_MIB 320
#define WORKLOAD_MIB_A_CORE 20

// It prints the amount of work on one line, and then the wrapper's report.
static const char script[] = "w=$PWD/task-$(uname -m); cd \"${TMPDIR:-/var/tmp}\" && "
                             "exec \"$w\" - \"$w\" --load \"$0\" \"$1\" \"$2\"";

static const Node *node_of(const Loads *loads, const Load *load)
{
    return &loads->cluster->nodes[load->calibration->node];
}

// It asks for as much of the node as one job can have, so that a batch system puts nothing beside it.
static void claim_node(const Loads *loads, const Node *node, TaskNeeds *needs)
{
    const BatchNode *seen = loads->survey ? batch_survey_find(loads->survey, node->name) : NULL;
    needs->cores = (uint16_t)(seen ? seen->widest_cores : node->cores);
    if (seen)
        needs->memory_mib =
            (uint32_t)fmin(seen->widest_memory_mib, WORKLOAD_MIB + WORKLOAD_MIB_A_CORE * node->cores);
}

static Workflow *make_workflow(const Loads *loads)
{
    WorkflowBuilder builder;
    builder_begin(&builder, "calibrate", "calibrate", loads->folder);
    uint32_t source = builder_source(&builder, "calibrate");
    for (size_t i = 0; i < loads->running.count; i++) {
        const Load *load = &loads->running.items[i];
        Text words = {0};
        char *cores = text_format("%.17g", load->point->cores),
             *seconds = text_format("%.17g", loads->seconds);
        const char *const argv[] = {"/bin/sh", "-c", script, load->point->kind, cores, seconds};
        for (size_t word = 0; word < COUNT_OF(argv); word++)
            text_add_bytes(&words, argv[word], strlen(argv[word]) + 1);
        uint32_t task = builder_add_task(&builder, node_of(loads, load)->name, source, 0);
        builder_set_command(&builder, task, words.items, words.count, COUNT_OF(argv));
        for (uint32_t wrapper = 0; wrapper < loads->wrappers.list.count; wrapper++)
            builder_add_input(&builder, task, builder_file(&builder, names_at(&loads->wrappers, wrapper)));
        claim_node(loads, node_of(loads, load), &builder.workflow->graph.needs[task]);
        free(cores);
        free(seconds);
        vec_free(&words);
    }
    return builder_finish(&builder);
}

static const Task *task_to_start(void *context, uint32_t workflow, uint32_t task)
{
    return &((Loads *)context)->workflows.items[workflow]->tasks[task];
}

int loads_keep_output(void *context, uint32_t workflow, uint32_t task, int stream, const char *bytes,
                      size_t length, Error *error)
{
    (void)workflow, (void)error;
    if (stream == STDOUT_FILENO)
        text_add_bytes(&((Loads *)context)->running.items[task].printed, bytes, length);
    return 0;
}

static int start_tasks(Loads *loads, Error *error)
{
    Engine *engine = loads->engine;
    engine->task_to_start = task_to_start;
    engine->context = loads;
    Workflow *workflow = make_workflow(loads);
    VEC(Action) runs = {0};
    for (uint32_t task = 0; task < loads->running.count; task++)
        vec_push(&runs, (Action){.kind = ACTION_RUN,
                                 .finding = NO_INDEX,
                                 .workflow = (uint32_t)loads->workflows.count,
                                 .task = task,
                                 .node = loads->running.items[task].calibration->node,
                                 .amount = workflow->graph.needs[task].memory_mib,
                                 .attempt = 1});
    vec_push(&loads->workflows, workflow);
    int result = engine->ops->add_workflow(engine, workflow, error) < 0
                     ? -1
                     : engine->ops->act(engine, runs.items, runs.count, error);
    vec_free(&runs);
    return result;
}

static int check_end(const Loads *loads, const Load *load, const Observation *end, Error *error)
{
    const char *name = node_of(loads, load)->name;
    if (end->code != OUTCOME_SUCCEEDED)
        return error_set(error, ERROR_FAILED,
                         "the %s workload failed on %s with status %d; the task wrapper must run there, and "
                         "TMPDIR or /var/tmp be writable",
                         load->point->kind, name, end->exit_status);
    if (end->node != load->calibration->node)
        return error_set(error, ERROR_FAILED, "%s stayed busy, so its workload went to another node", name);
    return 0;
}

static int await_tasks(Loads *loads, Error *error)
{
    Observations seen = {0};
    int result = 0;
    for (size_t ended = 0; ended < loads->running.count && result == 0; seen.count = 0) {
        int64_t now_us;
        result = loads->engine->ops->wait(loads->engine, NEVER_US, &seen, &now_us, error);
        for (size_t i = 0; i < seen.count && result == 0; i++) {
            const Observation *news = &seen.items[i];
            int64_t time_us = clock_steady_us() - (now_us - news->time_us);
            if (news->kind == OBSERVED_TASK_STARTED)
                loads->running.items[news->task].start_us = time_us;
            if (news->kind != OBSERVED_TASK_ENDED)
                continue;
            loads->running.items[news->task].end_us = time_us;
            result = check_end(loads, &loads->running.items[news->task], news, error);
            ended++;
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

// The node gets two windows. The second is a time in which its workload surely ran and had settled, however
// late the engine was in starting it or in seeing it end. The model has no say here.
static double watts_by_monitor(const Loads *loads, const Load *load, const Trial *trial)
{
    uint32_t node = load->calibration->node;
    int64_t from_us = load->end_us - us_from_seconds((1 - SETTLING) * loads->seconds),
            to_us = load->start_us + us_from_seconds(trial->seconds - ENDING * loads->seconds);
    monitor_cut(loads->monitor, node, from_us, NAN, (CpuUse){0});
    monitor_cut(loads->monitor, node, to_us > from_us ? to_us : from_us, NAN, (CpuUse){0});
    Measurement settled = {0};
    while (monitor_next(loads->monitor, node, &settled))
        continue;
    double host_j = settled.joules - settled.gpu_j;
    return settled.modelled_j < MOST_MODELLED * host_j
               ? host_j / us_to_seconds(settled.end_us - settled.start_us)
               : NAN;
}

static int check_quiet(const Loads *loads, const Load *load, const Trial *trial, Error *error)
{
    const Node *node = node_of(loads, load);
    double other_cores = trial->other_cpu_s / trial->seconds, cores = trial->cpu_s / trial->seconds;
    if (loads->even_if_busy)
        return 0;
    if (other_cores > fmax(0.25, 0.02 * node->cores))
        return error_set(
            error, ERROR_FAILED,
            "%s is busy: other processes used %.1f cores, which would spoil its figures; try when "
            "it is quiet, or add --even-if-busy",
            node->name, other_cores);
    if (strcmp(load->point->kind, "cpu") == 0 && cores < LEAST_LOAD * load->point->cores)
        return error_set(
            error, ERROR_FAILED,
            "a workload for %g cores got only %.1f on %s; let one job have the whole node, or run "
            "calibrate there",
            load->point->cores, cores, node->name);
    return 0;
}

static int take_watts(const Loads *loads, const Load *load, const Trial *trial, Error *error)
{
    uint32_t node = load->calibration->node;
    ComponentTotals totals = {0};
    double watts = watts_by_monitor(loads, load, trial);
    monitor_totals(loads->monitor, node, loads->arena, &totals);
    bool by_monitor = node_of(loads, load)->meter && monitor_watches(loads->monitor, node);
    load->point->watts = by_monitor ? watts : watts_by_wrapper(trial);
    load->calibration->source = note_on_energy(by_monitor ? &totals : &trial->components, "", loads->arena);
    const char *fault = by_monitor ? "the engine's delays left no time to read it; give more --seconds"
                                   : "see 'wattflow doctor', or give a table with --from";
    for (size_t i = totals.count; i-- > 0;)
        fault = totals.items[i].fault ? totals.items[i].fault : fault;
    vec_free(&totals);
    return load->point->watts > 0 ? 0
                                  : error_set(error, ERROR_FAILED, "no meter gives the power of %s: %s",
                                              node_of(loads, load)->name, fault);
}

static int read_result(const Loads *loads, Load *load, Error *error)
{
    char *report;
    double work = strtod(text_string(&load->printed), &report);
    load->point->work_s = load->point->cores > 0 ? work / loads->seconds : NAN;
    Trial trial;
    bool good = wrapper_report_parse(report, strlen(report), loads->arena, &trial, error) == 0 &&
                take_watts(loads, load, &trial, error) == 0 && check_quiet(loads, load, &trial, error) == 0;
    trial_free(&trial);
    return good ? 0 : -1;
}

static void forget_running(Loads *loads)
{
    for (size_t i = 0; i < loads->running.count; i++)
        vec_free(&loads->running.items[i].printed);
    vec_free(&loads->running);
}

int loads_run(Loads *loads, Calibration *calibrations, size_t count, size_t point, Error *error)
{
    forget_running(loads);
    for (size_t i = 0; i < count; i++)
        if (point < calibrations[i].points.count)
            vec_push(&loads->running,
                     (Load){&calibrations[i], .point = &calibrations[i].points.items[point]});
    monitor_begin(loads->monitor, clock_steady_us());
    if (start_tasks(loads, error) < 0 || await_tasks(loads, error) < 0)
        return -1;
    monitor_end(loads->monitor, clock_steady_us());
    for (size_t i = 0; i < loads->running.count; i++)
        if (read_result(loads, &loads->running.items[i], error) < 0)
            return -1;
    return monitor_drain_series(loads->monitor, NULL, NULL, error);
}

void loads_free(Loads *loads)
{
    forget_running(loads);
    for (size_t i = 0; i < loads->workflows.count; i++)
        workflow_destroy(loads->workflows.items[i]);
    vec_free(&loads->workflows);
    names_free(&loads->wrappers);
}
