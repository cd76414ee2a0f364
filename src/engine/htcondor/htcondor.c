// The engine that runs tasks as HTCondor jobs of its own.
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
    return roster_add_workflow(engine, workflow, error);
}

static int act(Engine *engine, const Action *actions, size_t count, Error *error)
{
    Jobs *jobs = (Jobs *)engine;
    roster_tidy(&jobs->roster);
    for (const Action *action = actions; action < actions + count; action++) {
        Job job;
        if (action->kind != ACTION_RUN)
            continue;
        if (roster_make_job(&jobs->roster, action, &job, error) < 0)
            return -1;
        job.condor = (CondorPart){.memory_mib = action->amount, .priority = action->priority};
        roster_add(&jobs->roster, job);
    }
    return jobs_submit(jobs, error);
}

static int follow_jobs(Desk *desk, Error *error)
{
    return jobs_read_log((Jobs *)desk, error) < 0 ? -1 : jobs_keep_up((Jobs *)desk, error);
}

static int work(Desk *desk, Error *error)
{
    return follow_jobs(desk, error) < 0 ? -1 : jobs_submit((Jobs *)desk, error);
}

static int reattach(Engine *engine, JobClaims *claims, Error *error)
{
    Jobs *jobs = (Jobs *)engine;
    jobs->roster.is_replaying = jobs->roster.has_abandoned_jobs = true;
    if (jobs_read_log(jobs, error) < 0 || roster_take_over(&jobs->roster, claims, follow_jobs, error) < 0)
        return -1;
    for (size_t i = 0; i < jobs->roster.jobs.count; i++)
        jobs->roster.jobs.items[i].condor.heard_us = 0;
    return 0;
}

static void destroy(Engine *engine)
{
    Jobs *jobs = (Jobs *)engine;
    // A submission that is under way leaves its jobs in the log.
    errand_free(&jobs->roster.desk.errands[SUBMITTING]);
    for (Job *job = jobs->roster.jobs.items; job < jobs->roster.jobs.items + jobs->roster.jobs.count; job++)
        job->stage = job->stage == JOB_SENDING || job->stage == JOB_SUCCEEDED ? JOB_UNSENT : job->stage;
    roster_dismiss(&jobs->roster, follow_jobs);
    events_close(&jobs->events);
    roster_close(&jobs->roster);
    free(jobs);
}

static const EngineOps ops = {.name = "htcondor",
                              .add_workflow = add_workflow,
                              .act = act,
                              .wait = desk_wait,
                              .destroy = destroy,
                              .cancel = roster_cancel,
                              .cancel_workflow = roster_cancel_workflow,
                              .hear = desk_hear,
                              .is_cut_off = desk_is_cut_off,
                              .starved_us = desk_starved_us,
                              .reattach = reattach};

static Engine *create(const JobsSetup *setup, Error *error)
{
    Jobs *jobs = NEW(Jobs, 1);
    jobs->next_listing_us = FIRST_LISTING_US;
    if (roster_open(&jobs->roster, &ops, setup, work, error) < 0) {
        jobs->roster.has_abandoned_jobs = true;
        destroy(&jobs->roster.desk.engine);
        return NULL;
    }
    events_open(&jobs->events, scripts_path(&jobs->roster.scripts, JOBS_LOG), jobs->roster.desk.watch_fd);
    return &jobs->roster.desk.engine;
}

const BatchEngine engine_htcondor = {&batch_htcondor, create, .check_transfers = transfer_check};
