// The jobs of an engine that submits its own: how they begin, end, and pass from one run to the next.
#pragma once

#include "engine/batch/engines.h"
#include "engine/batch/finder.h"
#include "engine/batch/job.h"

// The first member of such an engine's state.
typedef struct {
    Desk desk;
    JobsSetup setup;
    Scripts scripts;
    VEC(const Workflow *) workflows;
    VEC(Job) jobs; // those that have not ended, in no order
    Finder by_serial, by_id;
    VEC(uint64_t) unrecorded; // the serials of successes that only the jobs' own files prove as yet
    uint64_t last_serial;
    uint32_t cancels;
    bool is_replaying;       // an earlier run's jobs are being looked for
    bool has_abandoned_jobs; // so their folder stays, for the next run to find them
    bool has_told_of_limit;
} Roster;

// How a job ended. `remark` may be NULL, and is added to the task's error output.
typedef struct {
    Outcome outcome;
    int32_t exit_status;
    Usage usage;
    const char *remark;
} JobEnd;

// Close it even if this fails.
int roster_open(Roster *roster, const EngineOps *ops, const JobsSetup *setup, DeskWork *work, Error *error);
// Dooms every job, and tells no one of their ends. Unless they are abandoned, or the queue is away, `work`
// then clears them away.
void roster_dismiss(Roster *roster, DeskWork *work);
void roster_close(Roster *roster);

// Some of EngineOps. To cancel_workflow, NO_INDEX stands for all.
int roster_add_workflow(Engine *engine, const Workflow *workflow, Error *error);
void roster_cancel_workflow(Engine *engine, uint32_t workflow);
void roster_cancel(Engine *engine);
// The end of EngineOps.reattach, once the earlier run's jobs are on the roster. `work` removes the doomed.
int roster_take_over(Roster *roster, JobClaims *claims, DeskWork *work, Error *error);

// The start of EngineOps.act: removes the files of the successes that are now on record.
void roster_tidy(Roster *roster);
// Makes the job for a request, with its script. The engine's own part of it is left to the caller.
int roster_make_job(Roster *roster, const Action *action, Job *job, Error *error);
// Jobs move in memory whenever one is added or concluded.
Job *roster_add(Roster *roster, Job job);
// The queue has taken the job, under these numbers.
void roster_see_queued(Roster *roster, Job *job, uint32_t id, uint32_t proc);
// These may give NULL. A job that was sent twice shares its serial with its twin.
Job *roster_find(Roster *roster, uint64_t serial);
Job *roster_find_id(Roster *roster, uint32_t id, uint32_t proc);
void roster_see_start(Roster *roster, Job *job, uint32_t node);
// Tells that the task was cancelled, without waiting for its job to go.
void roster_disown(Roster *roster, Job *job);
// Adds a line to the task's error output, which is what a failure is shown with.
int roster_remark(Roster *roster, const Job *job, const char *remark, Error *error);
// Tells of the job's end and forgets it, which moves the last job to its place.
int roster_conclude(Roster *roster, Job *job, JobEnd end, Error *error);
// Dooms the jobs whose nodes have died, and notes whether any job runs.
void roster_review(Roster *roster);
// Tells the user, once, that the queue has a limit on submitted jobs.
void roster_tell_of_limit(Roster *roster, const char *complaint);
// The name of a job's task. It must have one.
const char *roster_task_name(const Roster *roster, const Job *job);
