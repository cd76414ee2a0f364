// The engine that runs tasks as HTCondor jobs of its own.
#include "base/clock.h"
#include "engine/htcondor/jobs.h"

#define FIRST_LISTING_US (10 * SECOND_US)

static int add_workflow(Engine *engine, const Workflow *workflow, Error *error)
{
    Jobs *jobs = (Jobs *)engine;
    const TaskNeeds *first = NULL;
    for (uint32_t task = 0; task < workflow->graph.task_count; task++) {
        const TaskNeeds *needs = &workflow->graph.needs[task];
        if (needs->role != ROLE_WORK)
            continue;
        first = first ? first : needs;
        jobs->shapes_differ |= needs->cores != first->cores || needs->gpus != first->gpus ||
                               needs->memory_mib != first->memory_mib;
    }
    vec_push(&jobs->workflows, workflow);
    // An earlier run's jobs are told of once their tasks are known.
    for (size_t i = jobs->workflows.count == 1 ? jobs->jobs.count : 0; i-- > 0;) {
        Job *job = &jobs->jobs.items[i];
        if (job->stage == JOB_RUNNING)
            desk_report(&jobs->desk, OBSERVED_TASK_STARTED, job->workflow, job->task, job->node);
        else if (job_conclude(jobs, job, OUTCOME_SUCCEEDED, NULL, error) < 0)
            return -1;
    }
    return 0;
}

static int request(Jobs *jobs, const Action *action, Error *error)
{
    const Workflow *workflow = jobs->workflows.items[action->workflow];
    if (!workflow->tasks[action->task].command)
        return error_set(error, ERROR_INPUT, "task '%s' has no command",
                         names_at(&workflow->task_names, action->task));
    Job job = {.serial = jobs->next_serial++,
               .key = job_key(workflow, action->task),
               .workflow = action->workflow,
               .task = action->task,
               .pin = desk_pin(&jobs->desk, action),
               .node = NO_INDEX,
               .memory_mib = action->amount,
               .priority = action->priority};
    vec_push(&jobs->jobs, job);
    const Engine *engine = &jobs->desk.engine;
    const Task *started = engine->task_to_start(engine->context, action->workflow, action->task);
    return scripts_write(&jobs->scripts, job.serial, workflow, action->task, started, error);
}

static int act(Engine *engine, const Action *actions, size_t count, Error *error)
{
    Jobs *jobs = (Jobs *)engine;
    for (const Action *action = actions; action < actions + count; action++)
        if (action->kind == ACTION_RUN && request(jobs, action, error) < 0)
            return -1;
    return jobs_submit(jobs, error);
}

static int work(Desk *desk, Error *error)
{
    Jobs *jobs = (Jobs *)desk;
    return jobs_read_log(jobs, error) < 0 || jobs_keep_up(jobs, error) < 0 ? -1 : jobs_submit(jobs, error);
}

static void cancel_workflow(Engine *engine, uint32_t workflow)
{
    Jobs *jobs = (Jobs *)engine;
    for (Job *job = jobs->jobs.items; job < jobs->jobs.items + jobs->jobs.count; job++)
        if (job->workflow == workflow)
            job_doom(job, OUTCOME_CANCELLED);
}

static void doom_all(Jobs *jobs)
{
    for (size_t i = 0; i < jobs->jobs.count; i++)
        job_doom(&jobs->jobs.items[i], OUTCOME_CANCELLED);
}

// The second time, it waits no longer for the queue. The next run here then finds what is left.
static void cancel(Engine *engine)
{
    Jobs *jobs = (Jobs *)engine;
    doom_all(jobs);
    if (jobs->cancels++ == 0)
        return;
    jobs->has_abandoned_jobs |= jobs->jobs.count > 0;
    for (Job *job = jobs->jobs.items; job < jobs->jobs.items + jobs->jobs.count; job++) {
        if (job->task != NO_INDEX)
            desk_report(&jobs->desk, OBSERVED_TASK_ENDED, job->workflow, job->task, job->node)->code =
                OUTCOME_CANCELLED;
        job->task = NO_INDEX;
    }
}

// Gives each job that is running or done the place of its task in `tasks`, as its `workflow`, and dooms the
// rest.
static void choose_survivors(Jobs *jobs, const Workflow *workflow, const Indices *tasks)
{
    Names keys = {0};
    for (size_t i = 0; i < tasks->count; i++)
        names_intern(&keys, job_key(workflow, tasks->items[i]).text);
    bool *is_taken = NEW(bool, tasks->count);
    for (size_t i = jobs->jobs.count; i-- > 0;) {
        Job *job = &jobs->jobs.items[i];
        job->workflow = names_find(&keys, job->key.text);
        if (job->workflow != NO_INDEX && !is_taken[job->workflow] && job->stage >= JOB_RUNNING &&
            !job->is_doomed)
            is_taken[job->workflow] = true;
        else if (job->stage == JOB_SUCCEEDED)
            *job = jobs->jobs.items[--jobs->jobs.count];
        else
            job_doom(job, OUTCOME_CANCELLED);
    }
    free(is_taken);
    names_free(&keys);
}

static int reattach(Engine *engine, const Workflow *workflow, Indices *tasks, Error *error)
{
    Jobs *jobs = (Jobs *)engine;
    jobs->is_replaying = jobs->has_abandoned_jobs = true;
    if (jobs_read_log(jobs, error) < 0)
        return -1;
    choose_survivors(jobs, workflow, tasks);
    if (jobs_remove_doomed(jobs, error) < 0)
        return -1;
    jobs->is_replaying = jobs->has_abandoned_jobs = false;
    Indices kept = {0};
    for (Job *job = jobs->jobs.items; job < jobs->jobs.items + jobs->jobs.count; job++) {
        job->task = tasks->items[job->workflow];
        job->workflow = 0;
        job->since_us = job->heard_us = 0;
        vec_push(&kept, job->task);
    }
    vec_free(tasks);
    *tasks = kept;
    return 0;
}

static void destroy(Engine *engine)
{
    Jobs *jobs = (Jobs *)engine;
    Error error;
    // A submission that is under way leaves its jobs in the log.
    errand_free(&jobs->desk.errands[SUBMITTING]);
    for (Job *job = jobs->jobs.items; job < jobs->jobs.items + jobs->jobs.count; job++) {
        job->task = NO_INDEX;
        job->stage = job->stage == JOB_SENDING || job->stage == JOB_SUCCEEDED ? JOB_UNSENT : job->stage;
    }
    doom_all(jobs);
    bool is_clear =
        !jobs->has_abandoned_jobs && (!jobs->events.tail.path || jobs_read_log(jobs, &error) == 0);
    if (is_clear && jobs_remove_doomed(jobs, &error) < 0) {
        desk_notify(&jobs->desk, "%s", error.message);
        is_clear = false;
    }
    events_close(&jobs->events);
    scripts_close(&jobs->scripts, is_clear);
    desk_close(&jobs->desk);
    vec_free(&jobs->workflows);
    vec_free(&jobs->jobs);
    free(jobs);
}

static const EngineOps ops = {.name = "htcondor",
                              .add_workflow = add_workflow,
                              .act = act,
                              .wait = desk_wait,
                              .destroy = destroy,
                              .cancel = cancel,
                              .cancel_workflow = cancel_workflow,
                              .hear = desk_hear,
                              .is_cut_off = desk_is_cut_off,
                              .starved_us = desk_starved_us,
                              .reattach = reattach};

static Engine *create(const JobsSetup *setup, Error *error)
{
    Jobs *jobs = NEW(Jobs, 1);
    // The clock keeps serials apart from those of every earlier run.
    *jobs = (Jobs){
        .setup = *setup, .next_serial = (uint64_t)clock_unix_us(), .next_listing_us = FIRST_LISTING_US};
    desk_open(&jobs->desk, &ops, &setup->desk, work);
    if (scripts_open(&jobs->scripts, setup->folder, setup->workflow_path, setup->transfers_files, error) <
            0 ||
        (setup->uses_wrapper && scripts_use_wrapper(&jobs->scripts, error) < 0)) {
        jobs->has_abandoned_jobs = true;
        destroy(&jobs->desk.engine);
        return NULL;
    }
    events_open(&jobs->events, scripts_path(&jobs->scripts, JOBS_LOG), jobs->desk.watch_fd);
    return &jobs->desk.engine;
}

const BatchEngine engine_htcondor = {&batch_htcondor, create, .check_transfers = transfer_check};
