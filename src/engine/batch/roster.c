#include "engine/batch/roster.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/system/clock.h"

int roster_open(Roster *roster, const EngineOps *ops, const JobsSetup *setup, DeskWork *work, Error *error)
{
    *roster = (Roster){.setup = *setup};
    desk_open(&roster->desk, ops, &setup->desk, work);
    if (scripts_open(&roster->scripts, setup->folder, setup->workflow_path, setup->transfers_files, error) <
        0)
        return -1;
    return setup->uses_wrapper ? scripts_use_wrapper(&roster->scripts, error) : 0;
}

static bool is_clear(const Desk *desk)
{
    const Roster *roster = (const Roster *)desk;
    for (size_t i = 0; i < roster->jobs.count; i++)
        if (roster->jobs.items[i].is_doomed)
            return false;
    return true;
}

static int clear_doomed(Roster *roster, DeskWork *work, Error *error)
{
    if (desk_work_until(&roster->desk, work, is_clear, error) == 0)
        return 0;
    return error_prefix(error, "some jobs of %s may still be in the queue, under the name 'wattflow'",
                        roster->setup.workflow_path);
}

void roster_dismiss(Roster *roster, DeskWork *work)
{
    Error error;
    roster->has_abandoned_jobs |= roster->desk.is_cut_off && roster->jobs.count;
    for (size_t i = 0; i < roster->jobs.count; i++) {
        roster->jobs.items[i].task = NO_INDEX;
        job_doom(&roster->jobs.items[i], OUTCOME_CANCELLED);
    }
    if (!roster->has_abandoned_jobs && clear_doomed(roster, work, &error) < 0) {
        desk_notify(&roster->desk, "%s", error.message);
        roster->has_abandoned_jobs = true;
    }
    roster->has_abandoned_jobs |= roster->unrecorded.count > 0;
}

void roster_close(Roster *roster)
{
    desk_close(&roster->desk);
    scripts_close(&roster->scripts, !roster->has_abandoned_jobs);
    vec_free(&roster->workflows);
    vec_free(&roster->jobs);
    vec_free(&roster->unrecorded);
    finder_free(&roster->by_serial);
    finder_free(&roster->by_id);
}

static void note_move(Roster *roster, const Job *job, uint32_t from, uint32_t to)
{
    finder_move(&roster->by_serial, job->serial, 0, from, to);
    if (job->id)
        finder_move(&roster->by_id, job->id, job->proc, from, to);
}

Job *roster_add(Roster *roster, Job job)
{
    note_move(roster, &job, NO_INDEX, (uint32_t)roster->jobs.count);
    vec_push(&roster->jobs, job);
    return &roster->jobs.items[roster->jobs.count - 1];
}

static void drop(Roster *roster, Job *job)
{
    uint32_t place = (uint32_t)(job - roster->jobs.items), last = (uint32_t)--roster->jobs.count;
    note_move(roster, job, place, NO_INDEX);
    *job = roster->jobs.items[last];
    note_move(roster, job, last, place);
}

void roster_see_queued(Roster *roster, Job *job, uint32_t id, uint32_t proc)
{
    job->id = id;
    job->proc = proc;
    job->stage = job->stage < JOB_QUEUED ? JOB_QUEUED : job->stage;
    job->since_us = roster->desk.now_us;
    finder_move(&roster->by_id, id, proc, NO_INDEX, (uint32_t)(job - roster->jobs.items));
}

static Job *job_at(const Roster *roster, uint32_t place)
{
    return place == NO_INDEX ? NULL : &roster->jobs.items[place];
}

Job *roster_find(Roster *roster, uint64_t serial)
{
    return job_at(roster, finder_get(&roster->by_serial, serial, 0));
}

Job *roster_find_id(Roster *roster, uint32_t id, uint32_t proc)
{
    return job_at(roster, finder_get(&roster->by_id, id, proc));
}

int roster_add_workflow(Engine *engine, const Workflow *workflow, Error *error)
{
    Roster *roster = (Roster *)engine;
    vec_push(&roster->workflows, workflow);
    // An earlier run's jobs are told of once their tasks are known.
    for (size_t i = roster->jobs.count; i-- > 0;) {
        Job *job = &roster->jobs.items[i];
        if (job->workflow != roster->workflows.count - 1)
            continue;
        if (job->stage == JOB_RUNNING)
            desk_report(&roster->desk, OBSERVED_TASK_STARTED, job->workflow, job->task, job->node);
        else if (roster_conclude(roster, job, (JobEnd){OUTCOME_SUCCEEDED, .usage = {NAN, NAN, NAN, NAN}},
                                 error) < 0)
            return -1;
    }
    return 0;
}

void roster_cancel_workflow(Engine *engine, uint32_t workflow)
{
    Roster *roster = (Roster *)engine;
    for (size_t i = 0; i < roster->jobs.count; i++)
        if (workflow == NO_INDEX || roster->jobs.items[i].workflow == workflow)
            job_doom(&roster->jobs.items[i], OUTCOME_CANCELLED);
}

// The second time, it waits no longer for the queue. The next run here then finds what is left.
void roster_cancel(Engine *engine)
{
    Roster *roster = (Roster *)engine;
    engine->ops->cancel_workflow(engine, NO_INDEX);
    if (roster->cancels++ == 0)
        return;
    roster->has_abandoned_jobs |= roster->jobs.count > 0;
    for (size_t i = 0; i < roster->jobs.count; i++)
        roster_disown(roster, &roster->jobs.items[i]);
}

static JobKey key_of(const Roster *roster, uint32_t workflow, uint32_t task)
{
    const JobsSetup *setup = &roster->setup;
    JobKey key;
    snprintf(key.text, sizeof key.text, "%016" PRIx64,
             setup->key_of ? setup->key_of(setup->desk.context, workflow, task) : 0);
    return key;
}

// Gives each job that is running or done the place of its claim, as its `workflow`, and dooms the rest.
static void choose_survivors(Roster *roster, const JobClaims *claims)
{
    Names keys = {0};
    for (size_t i = 0; i < claims->count; i++)
        names_intern(&keys, key_of(roster, claims->items[i].workflow, claims->items[i].task).text);
    bool *is_taken = NEW(bool, claims->count);
    for (size_t i = roster->jobs.count; i-- > 0;) {
        Job *job = &roster->jobs.items[i];
        job->workflow = names_find(&keys, job->key.text);
        if (job->workflow != NO_INDEX && !is_taken[job->workflow] && job->stage >= JOB_RUNNING &&
            !job->is_doomed && job->serial >= (uint64_t)claims->items[job->workflow].since_unix_us &&
            scripts_has(&roster->scripts, job->serial))
            is_taken[job->workflow] = true;
        else if (job->stage == JOB_SUCCEEDED)
            drop(roster, job);
        else
            job_doom(job, OUTCOME_CANCELLED);
    }
    free(is_taken);
    names_free(&keys);
}

int roster_take_over(Roster *roster, JobClaims *claims, DeskWork *work, Error *error)
{
    choose_survivors(roster, claims);
    if (clear_doomed(roster, work, error) < 0)
        return -1;
    roster->is_replaying = roster->has_abandoned_jobs = false;
    JobClaims kept = {0};
    for (size_t i = 0; i < roster->jobs.count; i++) {
        Job *job = &roster->jobs.items[i];
        JobClaim claim = claims->items[job->workflow];
        job->workflow = claim.workflow;
        job->task = claim.task;
        job->since_us = 0;
        vec_push(&kept, claim);
    }
    vec_free(claims);
    *claims = kept;
    return 0;
}

void roster_tidy(Roster *roster)
{
    while (roster->unrecorded.count && !roster->desk.unreported.count)
        scripts_remove_job(&roster->scripts, roster->unrecorded.items[--roster->unrecorded.count]);
}

int roster_make_job(Roster *roster, const Action *action, Job *job, Error *error)
{
    const Workflow *workflow = roster->workflows.items[action->workflow];
    // The clock keeps serials apart from those of every earlier run.
    uint64_t now_us = (uint64_t)clock_unix_us();
    roster->last_serial = now_us > roster->last_serial ? now_us : roster->last_serial + 1;
    *job = (Job){.serial = roster->last_serial,
                 .key = key_of(roster, action->workflow, action->task),
                 .workflow = action->workflow,
                 .task = action->task,
                 .pin = desk_pin(&roster->desk, action),
                 .node = NO_INDEX};
    if (!workflow->tasks[action->task].command)
        return error_set(error, ERROR_INPUT, "task '%s' has no command", roster_task_name(roster, job));
    const Engine *engine = &roster->desk.engine;
    const Task *started = engine->task_to_start(engine->context, action->workflow, action->task);
    return scripts_write(&roster->scripts, job->serial, workflow, action->task, started, error);
}

void roster_see_start(Roster *roster, Job *job, uint32_t node)
{
    if (job->stage >= JOB_RUNNING)
        return;
    job->stage = JOB_RUNNING;
    job->node = node;
    job->since_us = roster->desk.now_us;
    if (job->task != NO_INDEX)
        desk_report(&roster->desk, OBSERVED_TASK_STARTED, job->workflow, job->task, node);
}

void roster_disown(Roster *roster, Job *job)
{
    if (job->task != NO_INDEX)
        desk_report(&roster->desk, OBSERVED_TASK_ENDED, job->workflow, job->task, job->node)->code =
            OUTCOME_CANCELLED;
    job->task = NO_INDEX;
}

int roster_remark(Roster *roster, const Job *job, const char *remark, Error *error)
{
    if (job->task == NO_INDEX)
        return 0;
    char *line = text_format("wattflow: %s\n", remark);
    int result = roster->setup.on_output(roster->desk.setup.context, job->workflow, job->task, STDERR_FILENO,
                                         line, strlen(line), error);
    free(line);
    return result;
}

int roster_conclude(Roster *roster, Job *job, JobEnd end, Error *error)
{
    Job ended = *job;
    drop(roster, job);
    if (ended.task == NO_INDEX)
        return 0;
    if (end.outcome == OUTCOME_SUCCEEDED) {
        scripts_refresh_outputs(roster->workflows.items[ended.workflow], ended.task);
        vec_push(&roster->unrecorded, ended.serial);
    }
    Observation *told =
        desk_report(&roster->desk, OBSERVED_TASK_ENDED, ended.workflow, ended.task, ended.node);
    told->code = (uint16_t)end.outcome;
    told->exit_status = ended.is_doomed ? 0 : end.exit_status;
    told->usage = end.usage;
    if (scripts_collect(&roster->scripts, ended.serial, ended.workflow, ended.task, roster->setup.on_output,
                        roster->desk.setup.context, error) < 0)
        return -1;
    if (end.outcome != OUTCOME_SUCCEEDED)
        scripts_remove_job(&roster->scripts, ended.serial);
    return end.remark ? roster_remark(roster, &ended, end.remark, error) : 0;
}

void roster_review(Roster *roster)
{
    Desk *desk = &roster->desk;
    bool any_runs = false, any_waits = false;
    for (Job *job = roster->jobs.items; job < roster->jobs.items + roster->jobs.count; job++) {
        any_runs |= job->stage == JOB_RUNNING && !job->is_held;
        any_waits |= job->stage == JOB_QUEUED && !job->is_held;
        if (job->stage == JOB_RUNNING ? desk_gives_up(desk, job->node, job->since_us)
                                      : job->stage < JOB_RUNNING && desk_is_absent(desk, job->pin))
            job_doom(job, OUTCOME_LOST);
    }
    desk_note_feeding(desk, any_runs, any_waits);
    desk->job_count = roster->jobs.count;
}

void roster_tell_of_limit(Roster *roster, const char *complaint)
{
    if (!roster->has_told_of_limit)
        desk_notify(&roster->desk, "the queue takes no more jobs for now, so the rest wait here (%s)",
                    complaint);
    roster->has_told_of_limit = true;
}

const char *roster_task_name(const Roster *roster, const Job *job)
{
    return names_at(&roster->workflows.items[job->workflow]->task_names, job->task);
}
