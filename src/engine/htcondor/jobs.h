// The state of the HTCondor engine, shared by its files.
#pragma once

#include "engine/batch/engines.h"
#include "engine/batch/scripts.h"
#include "engine/htcondor/events.h"

#define JOBS_LOG "events.log"
#define JOB_NOTE "wattflow "

enum {
    SUBMITTING,
    REMOVING,
    LISTING,
};

typedef enum {
    JOB_UNSENT,
    JOB_SENDING,
    JOB_QUEUED,
    JOB_RUNNING,
    JOB_SUCCEEDED, // under an earlier run, and not yet told
} JobStage;

typedef enum {
    REMOVAL_NONE,
    REMOVAL_AGREED, // by the queue, which now waits for the node
    REMOVAL_FORCED,
} Removal;

typedef struct {
    uint64_t serial; // names its files
    JobKey key;
    uint32_t workflow, task; // NO_INDEX for a job that no task wants
    uint32_t cluster, proc;  // from JOB_QUEUED on
    uint32_t pin, node;      // where it may run, and does
    uint32_t memory_mib;
    int32_t priority;
    JobStage stage;
    bool is_held, is_overdue;
    bool is_disconnected; // since `heard_us`
    bool is_doomed;       // it is to be removed, and then ends with `doom` whatever else is logged
    Outcome doom;
    bool was_asked_to_go, is_being_removed, is_being_listed;
    uint32_t times_unlisted;
    int64_t since_us, heard_us; // when its stage began, and its last event
    Removal removal;
    int64_t removed_us;
} Job;

typedef struct {
    Desk desk;
    JobsSetup setup;
    Scripts scripts;
    Events events;
    VEC(const Workflow *) workflows;
    VEC(Job) jobs; // those that have not ended, in no order
    uint64_t next_serial;
    uint32_t refusals, cancels;
    Removal removal; // that is under way
    bool submission_is_in_doubt, shapes_differ, has_abandoned_jobs;
    int64_t next_listing_us;
    bool is_replaying; // an earlier run's log
} Jobs;

// submit.c
// Sends every unsent job in one call, and learns how the last call went.
int jobs_submit(Jobs *jobs, Error *error);

// transfer.c
void transfer_check(Workflow *workflow);
// The lines of a submit description that list a job's files, as macros that end in its serial.
void transfer_add_lists(Text *description, const Jobs *jobs, const Job *job);

// job_events.c
int jobs_read_log(Jobs *jobs, Error *error);
void job_doom(Job *job, Outcome outcome);
// Tells of the job's end and forgets it, which moves the last job to its place. `event` may be NULL.
int job_conclude(Jobs *jobs, Job *job, Outcome outcome, const CondorEvent *event, Error *error);
Job *jobs_find(Jobs *jobs, uint32_t cluster, uint32_t proc);

// upkeep.c
// Removes the doomed, gives up the dead, and checks the log against the queue now and then.
int jobs_keep_up(Jobs *jobs, Error *error);
// Waits a bounded time for the doomed jobs to go.
int jobs_remove_doomed(Jobs *jobs, Error *error);
