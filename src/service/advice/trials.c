#include "service/advice/trials.h"

#include <sched.h>
#include <string.h>

#include "base/system/thread.h"
#include "format/settings/settings.h"
#include "service/simulate/simulate.h"
#include "service/stored/replay.h"

// Each thread holds the whole workflow, so all of them together get about this many tasks.
#define MOST_TASKS_AT_ONCE 2e6

typedef struct {
    Trial *trials;
    const Report *report;
    const char *settings;
    const Replay *replay; // NULL if the run had no controller
} Batch;

static void request_less(Workflow *workflow, const KindTotals *kinds)
{
    Graph *graph = &workflow->graph;
    uint32_t *cores = NEW(uint32_t, graph->kind_count), *mib = NEW(uint32_t, graph->kind_count);
    for (const KindTotal *kind = kinds->items; kind < kinds->items + kinds->count; kind++) {
        uint32_t number = names_find(&workflow->kind_names, kind->name);
        if (number != NO_INDEX) {
            cores[number] = kind_cores_needed(kind, DEFAULT_REQUEST_MARGIN);
            mib[number] = kind_mib_needed(kind, DEFAULT_REQUEST_MARGIN);
        }
    }
    for (TaskNeeds *needs = graph->needs; needs < graph->needs + graph->task_count; needs++) {
        if (cores[needs->kind] && cores[needs->kind] < needs->cores)
            needs->cores = (uint16_t)cores[needs->kind];
        if (mib[needs->kind] && mib[needs->kind] < needs->memory_mib)
            needs->memory_mib = mib[needs->kind];
    }
    free(cores);
    free(mib);
}

static void change_scenario(Scenario *scenario, const Trial *trial, const Batch *batch)
{
    Workflow *workflow = scenario->workflow;
    if (trial->requests_less)
        request_less(workflow, &batch->report->digest.kinds);
    uint32_t quicker = trial->quicker ? names_find(&workflow->kind_names, trial->quicker) : NO_INDEX;
    for (uint32_t task = 0; task < workflow->graph.task_count; task++)
        if (workflow->graph.needs[task].kind == quicker && workflow->graph.needs[task].role == ROLE_WORK)
            workflow->runtime_s[task] *= 1 - QUICKER_SHARE;
    // The runtimes show what the faults did, and each trial has its whole goal in its options.
    scenario->told->faults = NULL;
    scenario->told->goal = GOAL_UNSTATED;
    // A smaller cluster keeps the levers of the whole.
    const Cluster *own = &batch->report->settings->cluster;
    Cluster *cluster = &scenario->told->cluster;
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        const Node *origin = &own->nodes[(uint64_t)i * own->node_count / cluster->node_count];
        cluster->nodes[i].may_switch =
            trial->plans_anew && own->node_count > 1
                ? !origin->never_off
                : origin->may_switch && batch->replay && batch->replay->setup.traits.can_switch;
    }
}

// What the run's own controller knew, which would include the change that is tried. Release it.
static Priors known_then(const Trial *trial, const Replay *replay)
{
    const StoredWorkflow *stored = &replay->workflows.items[0];
    const Graph *graph = &stored->workflow->graph;
    const Priors *own = &stored->priors;
    uint32_t quicker = trial->quicker ? names_find(&stored->workflow->kind_names, trial->quicker) : NO_INDEX;
    Priors known = {own->task_s ? memory_copy(own->task_s, graph->task_count, sizeof(double)) : NULL,
                    own->kind_s ? memory_copy(own->kind_s, graph->kind_count, sizeof(double)) : NULL,
                    // A smaller cluster numbers its types anew.
                    own->type_speed && !trial->nodes
                        ? memory_copy(own->type_speed, replay->settings->cluster.type_count, sizeof(double))
                        : NULL};
    for (uint32_t task = 0; known.task_s && task < graph->task_count; task++)
        known.task_s[task] *= graph->needs[task].kind == quicker ? 1 - QUICKER_SHARE : 1;
    if (known.kind_s && quicker != NO_INDEX)
        known.kind_s[quicker] *= 1 - QUICKER_SHARE;
    return known;
}

static SimulateOptions options_for(const Trial *trial, const Replay *replay, double own_s)
{
    SimulateOptions options = {.choices = {.policy = "stock", .goal = GOAL_UNSTATED}};
    if (replay) {
        const ControllerSetup *setup = &replay->setup;
        options.choices =
            (Choices){NULL, setup->policy, setup->goal, setup->seed, setup->idle_timeout_s, setup->ignored};
        options.restore = setup->traits.must_restore;
    }
    Goal *goal = &options.choices.goal;
    if (trial->policy) {
        options.choices.policy = trial->policy;
        *goal = GOAL_UNSTATED;
    }
    if (trial->plans_anew) {
        goal->slowdown = trial->slowdown;
        goal->fastest = isnan(trial->slowdown);
        goal->power_cap_w = replay ? replay->setup.goal.power_cap_w : NAN;
        goal->max_nodes = replay ? replay->setup.goal.max_nodes : NAN;
    }
    // Quicker tasks can make stock slower by chance, and a goal that rests on stock would follow it.
    if (trial->quicker && replay && !goal->fastest && isnan(goal->budget_j) && isnan(goal->save))
        goal->deadline_s = fmin(goal->deadline_s, own_s);
    return options;
}

static void run_trial(Trial *trial, const Batch *batch)
{
    const char *run = batch->report->view.summary->run;
    ScenarioSources sources = {.workflow = run,
                               .own_settings = batch->settings,
                               .history = trial->plans_anew ? run : NULL,
                               .nodes = trial->nodes,
                               .scale = 1};
    Scenario scenario;
    if (scenario_load(&scenario, &sources, &trial->error) == 0) {
        change_scenario(&scenario, trial, batch);
        if (!trial->plans_anew && batch->replay) {
            priors_free(&scenario.priors);
            scenario.priors = known_then(trial, batch->replay);
        }
        SimulateOptions options = options_for(trial, batch->replay, batch->report->view.summary->makespan_s);
        Simulation result;
        if (simulate_once(&scenario, &options, NULL, &result, &trial->error) == 0 &&
            result.summary.state == RUN_SUCCEEDED) {
            trial->seconds = result.summary.makespan_s;
            trial->joules = result.summary.energy.total_j + result.summary.restore_j;
            trial->tasks_j = result.summary.energy.tasks_j;
        }
    } else {
        trial->is_unread = trial->error.kind == ERROR_FAILED;
    }
    scenario_free(&scenario);
}

static void work(void *context, uint32_t number)
{
    Batch *batch = context;
    Trial *trial = &batch->trials[number];
    trial->seconds = trial->joules = trial->tasks_j = NAN;
    if (trial->is_wanted)
        run_trial(trial, batch);
}

void trials_run(Trial *trials, size_t count, const Report *report)
{
    Replay replay;
    Error error;
    if (replay_open(&replay, report->view.summary->run, &error) < 0) {
        for (Trial *trial = trials; trial < trials + count; trial++)
            *trial = (Trial){.seconds = NAN, .joules = NAN, .tasks_j = NAN, .error = error};
        replay_close(&replay);
        return;
    }
    bool controlled = replay.setup.policy;
    Batch batch = {trials, report, stored_text(report->view.run, "settings"), controlled ? &replay : NULL};
    cpu_set_t cores;
    double most = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    most = fmin(most, MOST_TASKS_AT_ONCE / (double)report->view.tasks.count);
    threads_share((uint32_t)most, (uint32_t)count, work, &batch);
    replay_close(&replay);
}
