// The state of the HTCondor engine, shared by its files.
#pragma once

#include "engine/batch/roster.h"
#include "engine/htcondor/events.h"

#define JOBS_LOG "events.log"
#define JOB_NOTE "wattflow "

typedef struct {
    Roster roster;
    Events events;
    uint32_t refusals;
    uint32_t halvings; // of the jobs to a call, since the queue was full
    Removal removal;   // that is under way
    bool submission_is_in_doubt, shapes_differ;
    int64_t next_listing_us;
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
// As roster_conclude(). `event` may be NULL.
int job_conclude(Jobs *jobs, Job *job, Outcome outcome, const CondorEvent *event, Error *error);

// upkeep.c
// Removes the doomed, gives up the dead, and checks the log against the queue now and then.
int jobs_keep_up(Jobs *jobs, Error *error);
