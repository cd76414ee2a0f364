// One attempt of a task, as a job of a batch system.
#pragma once

#include "device/child.h"
#include "engine/batch/scripts.h"
#include "engine/slurm/requests.h"

// Names a task to a batch system, whatever its own name holds.
typedef struct {
    char text[17];
} JobKey;

typedef enum {
    JOB_UNSENT,
    JOB_SENDING,
    JOB_IN_DOUBT, // the tool failed, but the queue may have taken it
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
    uint32_t memory_mib;
    int32_t priority;
    bool is_overdue;
    bool is_disconnected; // since `heard_us`
    bool was_asked_to_go, is_being_removed, is_being_listed;
    uint32_t times_unlisted;
    int64_t heard_us; // its last event
    Removal removal;
    int64_t removed_us;
} CondorPart;

typedef struct {
    SlurmRequest request;
    JobStage stage_when_listed; // as the listing that is under way began
    int32_t status;             // that the job itself has noted, or NO_STATUS
    double cpu_s;
    uint32_t refusals;
    bool is_blocked; // from its pin, which is to be lifted
    bool outlasts_a_shrink;
    bool has_begun; // by its own word
    bool is_cancelled, is_in_order, is_listed;
    Child srun;
} SlurmPart;

typedef struct {
    uint64_t serial; // names its files; the Unix time in microseconds as it was made, or just after
    JobKey key;
    uint32_t id, proc; // the queue's number for it, or 0 while it has none; and its row in HTCondor's cluster
    uint32_t workflow, task; // NO_INDEX for a job that no task wants
    uint32_t pin, node;      // where it may run, and does
    JobStage stage;
    int64_t since_us; // when its stage began
    bool is_held;     // by a person
    bool is_doomed;   // it is to be removed, and then ends with `doom` whatever else is heard of it
    Outcome doom;
    union {
        CondorPart condor;
        SlurmPart slurm;
    };
} Job;

// One that no task wants.
static inline Job job_unwanted(uint64_t serial)
{
    return (Job){.serial = serial, .workflow = NO_INDEX, .task = NO_INDEX, .pin = NO_INDEX, .node = NO_INDEX};
}

static inline void job_doom(Job *job, Outcome outcome)
{
    if (!job->is_doomed || outcome == OUTCOME_CANCELLED)
        job->doom = outcome;
    job->is_doomed = true;
}
