// What the event log says of the engine's jobs.
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "engine/htcondor/jobs.h"

enum {
    HELD_BY_A_PERSON = 1,
    HELD_AT_SUBMISSION = 15, // by a site's rule, for someone to release
};

Job *jobs_find(Jobs *jobs, uint32_t cluster, uint32_t proc)
{
    for (Job *job = jobs->jobs.items; job < jobs->jobs.items + jobs->jobs.count; job++)
        if (job->stage >= JOB_QUEUED && job->cluster == cluster && job->proc == proc)
            return job;
    return NULL;
}

void job_doom(Job *job, Outcome outcome)
{
    if (!job->is_doomed || outcome == OUTCOME_CANCELLED)
        job->doom = outcome;
    job->is_doomed = true;
}

int job_conclude(Jobs *jobs, Job *job, Outcome outcome, const CondorEvent *event, Error *error)
{
    Job ended = *job;
    *job = jobs->jobs.items[--jobs->jobs.count];
    if (ended.task == NO_INDEX)
        return 0;
    if (outcome == OUTCOME_SUCCEEDED)
        scripts_refresh_outputs(jobs->workflows.items[ended.workflow], ended.task);
    Observation *end = desk_report(&jobs->desk, OBSERVED_TASK_ENDED, ended.workflow, ended.task, ended.node);
    end->code = (uint16_t)outcome;
    if (event && event->kind == CONDOR_TERMINATED && !ended.is_doomed) {
        end->exit_status = event->exit_status;
        // The bytes are only those that HTCondor moved.
        end->usage = jobs->setup.transfers_files
                         ? event->usage
                         : (Usage){event->usage.cpu_s, event->usage.peak_memory_bytes, NAN, NAN};
    }
    return scripts_collect(&jobs->scripts, ended.serial, ended.workflow, ended.task, jobs->setup.on_output,
                           jobs->desk.setup.context, error);
}

// A job that no task is waiting for is an earlier run's, or the twin of one that was sent again.
static void see_submission(Jobs *jobs, const CondorEvent *event)
{
    char *rest;
    if (strncmp(event->reason, JOB_NOTE, strlen(JOB_NOTE)) != 0 ||
        jobs_find(jobs, event->cluster, event->proc))
        return;
    uint64_t serial = strtoull(event->reason + strlen(JOB_NOTE), &rest, 10);
    Job *job = jobs->jobs.items, *end = job + jobs->jobs.count;
    while (job < end && (job->serial != serial || job->stage >= JOB_QUEUED))
        job++;
    if (job == end) {
        if (jobs->is_replaying && !scripts_has(&jobs->scripts, serial))
            return;
        vec_push(&jobs->jobs, (Job){.serial = serial,
                                    .task = NO_INDEX,
                                    .pin = NO_INDEX,
                                    .node = NO_INDEX,
                                    .is_doomed = !jobs->is_replaying});
        job = &jobs->jobs.items[jobs->jobs.count - 1];
        snprintf(job->key.text, sizeof job->key.text, "%s", rest + strspn(rest, " "));
    }
    job->stage = JOB_QUEUED;
    job->cluster = event->cluster;
    job->proc = event->proc;
    job->since_us = jobs->desk.now_us;
}

static void see_start(Jobs *jobs, Job *job, const CondorEvent *event)
{
    // A schedd that was away may start a job again without a word of the first run.
    if (job->stage == JOB_RUNNING)
        job_doom(job, OUTCOME_LOST);
    if (job->stage == JOB_RUNNING || job->is_doomed)
        return;
    job->stage = JOB_RUNNING;
    job->node = desk_find_node(&jobs->desk, event->host);
    job->since_us = jobs->desk.now_us;
    if (job->task != NO_INDEX)
        desk_report(&jobs->desk, OBSERVED_TASK_STARTED, job->workflow, job->task, job->node);
}

// Adds a line to the task's error output, which is what a failure is shown with.
static int explain(Jobs *jobs, const Job *job, const char *what, const CondorEvent *event, Error *error)
{
    if (job->task == NO_INDEX)
        return 0;
    char *line =
        text_format("wattflow: job %u.%u was %s: %s\n", job->cluster, job->proc, what, event->reason);
    int result = jobs->setup.on_output(jobs->desk.setup.context, job->workflow, job->task, STDERR_FILENO,
                                       line, strlen(line), error);
    free(line);
    return result;
}

// A person's hold stands until they release it. Any other would last for ever, so it is the attempt's
// failure.
static int see_hold(Jobs *jobs, Job *job, const CondorEvent *event, Error *error)
{
    job->is_held = event->hold_code == HELD_BY_A_PERSON || event->hold_code == HELD_AT_SUBMISSION;
    if (job->is_held && job->task != NO_INDEX)
        desk_notify(&jobs->desk,
                    "task %s waits, as its job is held (%s); 'condor_release %u.%u' lets it go on",
                    names_at(&jobs->workflows.items[job->workflow]->task_names, job->task), event->reason,
                    job->cluster, job->proc);
    if (job->is_held || (job->is_doomed && job->doom != OUTCOME_LOST))
        return 0;
    job->is_doomed = true;
    job->doom = event->hold_code == CONDOR_HOLD_OUT_OF_RESOURCES && strcasestr(event->reason, "memory")
                    ? OUTCOME_OUT_OF_MEMORY
                    : OUTCOME_FAILED;
    return explain(jobs, job, "held", event, error);
}

static int see_end(Jobs *jobs, Job *job, const CondorEvent *event, Error *error)
{
    // The eviction before someone else's removal was no accident.
    if (event->kind == CONDOR_ABORTED && job->doom == OUTCOME_LOST && !job->was_asked_to_go)
        job->is_doomed = false;
    if (job->is_doomed)
        return job_conclude(jobs, job, job->doom, event, error);
    bool succeeded = event->kind == CONDOR_TERMINATED && event->has_exit && event->exit_status == 0;
    if (succeeded && jobs->is_replaying) {
        job->stage = JOB_SUCCEEDED;
        return 0;
    }
    if (event->kind == CONDOR_ABORTED && explain(jobs, job, "removed", event, error) < 0)
        return -1;
    return job_conclude(jobs, job, succeeded ? OUTCOME_SUCCEEDED : OUTCOME_FAILED, event, error);
}

static int see_event(void *context, const CondorEvent *event, Error *error)
{
    Jobs *jobs = context;
    if (event->kind == CONDOR_SUBMITTED)
        see_submission(jobs, event);
    Job *job = jobs_find(jobs, event->cluster, event->proc);
    if (!job)
        return 0;
    job->heard_us = jobs->desk.now_us;
    if (event->kind == CONDOR_RECONNECTED || event->kind == CONDOR_EXECUTING || event_is_interruption(event))
        job->is_disconnected = false;
    job->is_disconnected |= event->kind == CONDOR_DISCONNECTED;
    if (event->kind == CONDOR_EXECUTING)
        see_start(jobs, job, event);
    else if (event->kind == CONDOR_RELEASED)
        job->is_held = false;
    else if (event->kind == CONDOR_HELD)
        return see_hold(jobs, job, event, error);
    else if (event->kind == CONDOR_TERMINATED || event->kind == CONDOR_ABORTED)
        return see_end(jobs, job, event, error);
    // Left to HTCondor, it would start again over what it had half written.
    else if (event_is_interruption(event) && job->stage == JOB_RUNNING)
        job_doom(job, OUTCOME_LOST);
    return 0;
}

int jobs_read_log(Jobs *jobs, Error *error)
{
    return events_read(&jobs->events, see_event, jobs, error);
}
