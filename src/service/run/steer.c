// A run that the user's DAGMan is in charge of. Wattflow starts no task, so it readies no files and keeps no
// checkpoints.
#include "engine/dagman/steering.h"
#include "format/settings/settings.h"
#include "format/workflow_reader.h"
#include "record/learned.h"
#include "service/run/live.h"
#include "service/run/signals.h"

#define GLANCE_GAP_US (SECOND_US / 20)

static int add_dag(Live *live, Workflow *workflow, Error *error)
{
    vec_push(&live->flows, (LiveFlow){.workflow = workflow, .flow = {.folder_fd = -1}});
    Priors priors = learned_priors(&live->lessons, workflow, &live->settings->cluster);
    return live_announce(live, &priors, error);
}

static int add_inner_dag(void *context, uint32_t workflow, uint32_t task, Error *error)
{
    Live *live = context;
    const Workflow *outer = live->flows.items[workflow].workflow;
    Error fault;
    Workflow *inner = workflow_read_inner(outer, task, &fault);
    if (inner && problems_refuse(&inner->problems, PROBLEM_BROKEN, &fault) == 0) {
        record_outer_task(live->record, workflow, task);
        return add_dag(live, inner, error);
    }
    aside_notify(&live->aside, "the sub-DAG %s runs unsteered: %s", names_at(&outer->task_names, task),
                 fault.message);
    workflow_destroy(inner);
    return 0;
}

static Workflow *read_dag(const Dagman *dagman, Error *error)
{
    Workflow *workflow = workflow_read(dagman->path, error);
    if (!workflow || strcmp(workflow->format, "dagman") == 0)
        return workflow;
    error_set(error, ERROR_INPUT, "%s is not a DAG; 'wattflow run --engine htcondor' runs any other workflow",
              dagman->path);
    workflow_destroy(workflow);
    return NULL;
}

static int prepare(Live *live, const Workflow *workflow, Error *error)
{
    const RunRequest *request = live->request;
    Dagman *dagman = &live->dagman;
    live->settings = settings_load(request->choices.cluster_path, error);
    if (!live->settings || workplace_open(&live->workplace, workflow->folder, error) < 0)
        return -1;
    if (tool_is_installed(batch_htcondor.tool) && dagman_find(dagman, error) < 0)
        return error_prefix(error, "cannot reach the queue");
    if (dagman->was_running && (request->mode == START_AFRESH || *request->dagman_options))
        return error_set(error, ERROR_INPUT,
                         "job %u is running this DAG already, so it cannot be started anew", dagman->cluster);
    live->settings->retries = 0; // DAGMan knows nothing of them
    if (pooled_open(live, &batch_htcondor, dagman->owner, workflow, error) < 0)
        return -1;
    live->metering = metering_start(&live->settings->cluster, TASKS_IN_USERS_JOBS, &live->aside, error);
    return live->metering ? live_create_controller(live, error) : -1;
}

// The record comes last: a DAG that HTCondor refuses is no run.
static int launch(Live *live, const Workflow *workflow, Error *error)
{
    const RunRequest *request = live->request;
    Dagman *dagman = &live->dagman;
    SteeringSetup setup = {.desk = pooled_desk(live),
                           .dagman = dagman,
                           .only_watches = request->advises,
                           .ignores_rescue = request->mode == START_AFRESH,
                           .on_subflow = add_inner_dag};
    if (dagman->was_running)
        aside_notify(
            &live->aside, "attached to DAGMan, job %u%s", dagman->cluster,
            setup.desk.pins ? "; unless wattflow started it, a job may start before it can be steered" : "");
    else if (dagman_launch(dagman, setup.desk.pins, setup.ignores_rescue, request->dagman_options, error) < 0)
        return -1;
    live->engine = steering_create(&setup);
    if (live_open_books(live, workflow, error) < 0)
        return error_prefix(error, "DAGMan goes on alone as job %u", dagman->cluster);
    record_number(live->record, "dagman_job", dagman->cluster);
    return 0;
}

int steer_begin(Live *live, Error *error)
{
    Workflow *workflow =
        dagman_locate(&live->dagman, live->request->path, error) < 0 ? NULL : read_dag(&live->dagman, error);
    if (workflow && prepare(live, workflow, error) == 0 && launch(live, workflow, error) == 0)
        return add_dag(live, workflow, error);
    workflow_destroy(workflow);
    return -1;
}

void steer_conclude(Live *live, const Observation *end)
{
    live->skipped += end->kind == OBSERVED_TASK_SKIPPED;
    if (end->kind != OBSERVED_TASK_ENDED)
        return;
    LiveFlow *owner = &live->flows.items[end->workflow];
    if (end->code == OUTCOME_SUCCEEDED && !owner->has_timings)
        learned_note(owner->workflow, end->workflow, &live->settings->cluster, record_id(live->record));
    owner->has_timings |= end->code == OUTCOME_SUCCEEDED;
    if (end->code == OUTCOME_FAILED || end->code == OUTCOME_REFUSED)
        aside_notify(&live->aside, "node %s failed with status %d",
                     names_at(&owner->workflow->task_names, end->task), end->exit_status);
}

int steer_await_verdict(Live *live, Summary *summary, Error *error)
{
    Engine *engine = live->engine;
    Observations ignored = {0};
    int64_t now_us = live->now_us;
    int result = 0;
    steering_let_go(engine);
    // A DAG that goes on may need the nodes. It usually has nothing left to do but say so.
    if (summary->done < summary->tasks && !signals_count() && !steering_verdict(engine).has_ended)
        summary->restore_j = site_restore(&live->site);
    for (; result == 0 && !signals_count() && !steering_verdict(engine).has_ended; ignored.count = 0)
        result = engine->ops->wait(engine, now_us + GLANCE_GAP_US, &ignored, &now_us, error);
    vec_free(&ignored);
    DagVerdict verdict = steering_verdict(engine);
    summary->tasks = verdict.tasks;
    summary->done = verdict.done;
    summary->skipped = verdict.skipped;
    summary->failed = verdict.failed;
    summary->state = verdict.has_succeeded ? RUN_SUCCEEDED : verdict.has_ended ? RUN_FAILED : RUN_STOPPED;
    if (!verdict.has_ended)
        aside_notify(&live->aside, "DAGMan goes on alone as job %u", live->dagman.cluster);
    return result;
}
