// What the log alone does not settle: removals, dead nodes, and jobs that left the queue without a word.
#include <stdio.h>
#include <string.h>

#include "batch/classad.h"
#include "engine/htcondor/jobs.h"

#define LISTING_GAP_US (30 * SECOND_US)
#define SETTLING_US SECOND_US            // an eviction may be the first word of a hold or a removal
#define FAREWELL_US (45 * SECOND_US)     // for a live node to end a job
#define RECONNECTING_US (30 * SECOND_US) // for three tries
#define OVERDUE_US (600 * SECOND_US)

enum {
    MOST_REMOVED_AT_ONCE = 5000,
    UNLISTINGS_OF_THE_LOST = 2, // the first may have come just before its last event
};

// A job that is removed from a dead node stays in the queue until its lease ends, unless it is forced out.
static bool is_due_for_removal(const Jobs *jobs, const Job *job, bool by_force)
{
    if (!job->is_doomed || job->stage < JOB_QUEUED ||
        job->condor.removal != (by_force ? REMOVAL_AGREED : REMOVAL_NONE))
        return false;
    if (by_force)
        return job->condor.is_disconnected || desk_is_absent(&jobs->roster.desk, job->node) ||
               jobs->roster.desk.now_us - job->condor.removed_us >= FAREWELL_US;
    return job->doom != OUTCOME_LOST ||
           (!job->is_held && jobs->roster.desk.now_us - job->condor.heard_us >= SETTLING_US);
}

static bool start_removal(Jobs *jobs, bool by_force)
{
    Text ids = {0};
    size_t count = 0;
    for (Job *job = jobs->roster.jobs.items; job < jobs->roster.jobs.items + jobs->roster.jobs.count; job++) {
        job->condor.is_being_removed =
            count < MOST_REMOVED_AT_ONCE && is_due_for_removal(jobs, job, by_force);
        job->condor.was_asked_to_go |= job->condor.is_being_removed;
        if (job->condor.is_being_removed)
            text_add_format(&ids, "%s%u.%u", count++ ? "," : "", job->id, job->proc);
    }
    if (count) {
        Tool tool = {0};
        tool_add(&tool, "condor_rm", "-reason", "wattflow ended this attempt", by_force ? "-forcex" : NULL);
        tool_add(&tool, "-constraint");
        tool_add_format(&tool, "stringListMember(strcat(ClusterId, \".\", ProcId), \"%s\")",
                        text_string(&ids));
        errand_start(&jobs->roster.desk.errands[ORDERING], &tool, NULL);
        jobs->removal = by_force ? REMOVAL_FORCED : REMOVAL_AGREED;
    }
    vec_free(&ids);
    return count;
}

static void note_removal(const Jobs *jobs, Job *job, Removal removal)
{
    if (job->condor.removal >= removal)
        return;
    job->condor.removal = removal;
    job->condor.removed_us = jobs->roster.desk.now_us;
}

static void remove_doomed(Jobs *jobs)
{
    Errand *errand = &jobs->roster.desk.errands[ORDERING];
    ErrandNews news = errand_finish(errand);
    for (size_t i = 0; news == ERRAND_SUCCEEDED && i < jobs->roster.jobs.count; i++)
        if (jobs->roster.jobs.items[i].condor.is_being_removed)
            note_removal(jobs, &jobs->roster.jobs.items[i], jobs->removal);
    // It also fails for jobs that have gone already, which a listing shows.
    if (news > ERRAND_SUCCEEDED)
        jobs->next_listing_us = 0;
    if (errand_is_ready(errand) && !start_removal(jobs, false))
        start_removal(jobs, true);
}

static void take_listing(Jobs *jobs, char *table)
{
    for (const char *fields[3]; classad_next_row(&table, fields, COUNT_OF(fields));) {
        Job *job = roster_find_id(&jobs->roster, (uint32_t)strtoul(fields[0], NULL, 10),
                                  (uint32_t)strtoul(fields[1], NULL, 10));
        if (!job)
            continue;
        job->condor.is_being_listed = false;
        job->condor.times_unlisted = 0;
        if (strcmp(fields[2], "3") == 0)
            note_removal(jobs, job, REMOVAL_AGREED);
    }
    for (Job *job = jobs->roster.jobs.items; job < jobs->roster.jobs.items + jobs->roster.jobs.count; job++)
        job->condor.times_unlisted += job->condor.is_being_listed;
}

// A listing that fails says nothing of any job.
static void list_queue(Jobs *jobs)
{
    Desk *desk = &jobs->roster.desk;
    Errand *errand = &desk->errands[LISTING];
    ErrandNews news = errand_finish(errand);
    if (news != ERRAND_NO_NEWS)
        desk_note_contact(desk, errand->failures ? &errand->complaint : NULL);
    if (news == ERRAND_SUCCEEDED) {
        take_listing(jobs, errand->output.items);
        jobs->submission_is_in_doubt = false;
    } else if (news != ERRAND_NO_NEWS) {
        jobs->refusals = 0;
        jobs->next_listing_us = 0;
    }
    if (desk->now_us < jobs->next_listing_us || !errand_is_ready(errand))
        return;
    jobs->next_listing_us = desk->now_us + LISTING_GAP_US;
    for (Job *job = jobs->roster.jobs.items; job < jobs->roster.jobs.items + jobs->roster.jobs.count; job++)
        job->condor.is_being_listed = job->stage >= JOB_QUEUED;
    Tool tool = {0};
    tool_add(&tool, "condor_q", "-af:t", "ClusterId", "ProcId", "JobStatus");
    errand_start(errand, &tool, NULL);
}

static void tell_if_overdue(Jobs *jobs, Job *job)
{
    if (job->condor.is_overdue || job->stage != JOB_QUEUED || job->is_doomed || job->is_held ||
        jobs->roster.desk.now_us - jobs->roster.desk.fed_us < OVERDUE_US ||
        jobs->roster.desk.now_us - job->since_us < OVERDUE_US)
        return;
    desk_notify(&jobs->roster.desk,
                "no job has run for a long time; 'condor_q -better-analyze %u.%u' may say why", job->id,
                job->proc);
    for (size_t i = 0; i < jobs->roster.jobs.count; i++)
        jobs->roster.jobs.items[i].condor.is_overdue = true;
}

// HTCondor tries the address of a node that has since restarted until the job's lease ends, even for a job
// that never began there. The node itself answers, so it is not seen to be dead.
static bool is_beyond_reach(const Jobs *jobs, const Job *job)
{
    int64_t age_us = job->stage == JOB_RUNNING ? job->condor.heard_us - job->since_us : 0;
    return job->condor.is_disconnected &&
           jobs->roster.desk.now_us - job->condor.heard_us >= RECONNECTING_US + desk_patience_us(age_us);
}

static bool has_gone(const Job *job)
{
    return job->condor.times_unlisted >= UNLISTINGS_OF_THE_LOST ||
           (job->is_doomed && job->stage == JOB_UNSENT) || job->condor.removal == REMOVAL_FORCED;
}

int jobs_keep_up(Jobs *jobs, Error *error)
{
    Desk *desk = &jobs->roster.desk;
    roster_review(&jobs->roster);
    for (size_t i = jobs->roster.jobs.count; i-- > 0;) {
        Job *job = &jobs->roster.jobs.items[i];
        if (desk->is_cut_off && job->condor.is_disconnected)
            job->condor.heard_us = desk->now_us;
        // It would wait for its pin to lapse, so the controller chooses again.
        bool is_shut_out = job->stage == JOB_QUEUED && !job->is_held && desk_has_filled(desk, job->pin);
        if (is_shut_out || is_beyond_reach(jobs, job))
            job_doom(job, OUTCOME_LOST);
        if (has_gone(job) &&
            job_conclude(jobs, job, job->is_doomed ? job->doom : OUTCOME_LOST, NULL, error) < 0)
            return -1;
    }
    if (jobs->roster.jobs.count)
        tell_if_overdue(jobs, jobs->roster.jobs.items);
    remove_doomed(jobs);
    list_queue(jobs);
    return 0;
}
