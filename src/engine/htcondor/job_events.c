// What the event log says of the engine's jobs.
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "engine/htcondor/jobs.h"

enum {
    HELD_BY_A_PERSON = 1,
    HELD_AT_SUBMISSION = 15, // by a site's rule, for someone to release
};

int job_conclude(Jobs *jobs, Job *job, Outcome outcome, const CondorEvent *event, Error *error)
{
    JobEnd end = {outcome, .usage = {NAN, NAN, NAN, NAN}};
    if (event && event->kind == CONDOR_TERMINATED && !job->is_doomed) {
        end.exit_status = event->exit_status;
        // The bytes are only those that HTCondor moved.
        end.usage = jobs->roster.setup.transfers_files
                        ? event->usage
                        : (Usage){event->usage.cpu_s, event->usage.peak_memory_bytes, NAN, NAN};
    }
    return roster_conclude(&jobs->roster, job, end, error);
}

// A job that no task is waiting for is an earlier run's, or the twin of one that was sent again.
static void see_submission(Jobs *jobs, const CondorEvent *event)
{
    char *rest;
    if (!text_starts_with(event->reason, JOB_NOTE) ||
        roster_find_id(&jobs->roster, event->cluster, event->proc))
        return;
    uint64_t serial = strtoull(event->reason + strlen(JOB_NOTE), &rest, 10);
    Job *job = roster_find(&jobs->roster, serial);
    if (!job || job->stage >= JOB_QUEUED) {
        if (jobs->roster.is_replaying && !scripts_has(&jobs->roster.scripts, serial))
            return;
        job = roster_add(&jobs->roster, job_unwanted(serial));
        job->is_doomed = !jobs->roster.is_replaying;
        snprintf(job->key.text, sizeof job->key.text, "%s", rest + strspn(rest, " "));
    }
    roster_see_queued(&jobs->roster, job, event->cluster, event->proc);
}

static void see_start(Jobs *jobs, Job *job, const CondorEvent *event)
{
    // A schedd that was away may start a job again without a word of the first run.
    if (job->stage == JOB_RUNNING)
        job_doom(job, OUTCOME_LOST);
    if (!job->is_doomed)
        roster_see_start(&jobs->roster, job, desk_find_node(&jobs->roster.desk, event->host));
}

static int explain(Jobs *jobs, const Job *job, const char *what, const CondorEvent *event, Error *error)
{
    char *remark = text_format("job %u.%u was %s: %s", job->id, job->proc, what, event->reason);
    int result = roster_remark(&jobs->roster, job, remark, error);
    free(remark);
    return result;
}

// A person's hold stands until they release it. Any other would last for ever, so it is the attempt's
// failure.
static int see_hold(Jobs *jobs, Job *job, const CondorEvent *event, Error *error)
{
    job->is_held = event->hold_code == HELD_BY_A_PERSON || event->hold_code == HELD_AT_SUBMISSION;
    if (job->is_held && job->task != NO_INDEX)
        desk_notify(&jobs->roster.desk,
                    "task %s waits, as its job is held (%s); 'condor_release %u.%u' lets it go on",
                    roster_task_name(&jobs->roster, job), event->reason, job->id, job->proc);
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
    if (event->kind == CONDOR_ABORTED && job->doom == OUTCOME_LOST && !job->condor.was_asked_to_go)
        job->is_doomed = false;
    if (job->is_doomed)
        return job_conclude(jobs, job, job->doom, event, error);
    bool succeeded = event->kind == CONDOR_TERMINATED && event->has_exit && event->exit_status == 0;
    if (succeeded && jobs->roster.is_replaying) {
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
    Job *job = roster_find_id(&jobs->roster, event->cluster, event->proc);
    if (!job)
        return 0;
    job->condor.heard_us = jobs->roster.desk.now_us;
    if (event->kind == CONDOR_RECONNECTED || event->kind == CONDOR_EXECUTING || event_is_interruption(event))
        job->condor.is_disconnected = false;
    job->condor.is_disconnected |= event->kind == CONDOR_DISCONNECTED;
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
