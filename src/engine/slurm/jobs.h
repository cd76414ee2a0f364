// The state of the Slurm engine, shared by its files. A task is a batch job, or inside an allocation a step.
#pragma once

#include "batch/slurm.h"
#include "engine/batch/engines.h"
#include "engine/batch/scripts.h"
#include "engine/slurm/chains.h"
#include "engine/slurm/requests.h"

#define SLURM_NEWS "news"

enum {
    SUBMITTING,
    ORDERING,
    LISTING,
};

typedef enum {
    JOB_UNSENT,
    JOB_SENDING,
    JOB_IN_DOUBT, // sbatch failed, but Slurm may have taken it
    JOB_QUEUED,
    JOB_RUNNING,
    JOB_SUCCEEDED, // under an earlier run, and not yet told
} JobStage;

typedef struct {
    uint64_t serial; // names its files
    JobKey key;
    uint32_t workflow, task; // NO_INDEX for a job that no task wants
    uint32_t id;             // Slurm's; 0 for a step
    uint32_t pin, node;      // where it may run, and does
    SlurmRequest request;
    JobStage stage;
    JobStage stage_when_listed; // as the listing that is under way began
    int64_t since_us;           // when its stage began
    int32_t status;             // that the job itself has noted, or NO_STATUS
    double cpu_s;
    uint32_t refusals;
    bool is_held, is_blocked; // by a person; and from its pin, which is to be lifted
    bool is_doomed;           // it is to be cancelled, and then ends with `doom`
    Outcome doom;
    bool is_cancelled, is_in_order, is_listed;
    Child srun;
} SlurmJob;

typedef struct {
    int64_t freed_us;   // when a job of ours last ended on it
    int64_t shunned_us; // until then no job is pinned to it
    Room used;          // by our steps
    bool is_given_back, is_leaving;
} NodeUse;

typedef struct {
    Desk desk;
    JobsSetup setup;
    Scripts scripts;
    char tag[32];           // marks the jobs of this workflow and folder
    const char *user;       // in `arena`
    const char *allocation; // its job's number, or NULL outside one
    VEC(const Workflow *) workflows;
    VEC(SlurmJob) jobs;    // those that have not ended, in no order; at most one is not yet sent
    VEC(SlurmJob) waiting; // in the order of their requests, from `first_waiting` on
    size_t first_waiting;
    NodeUse *nodes;
    uint64_t next_serial;
    uint32_t most_jobs, cancels, listings;
    uint32_t ceiling; // Slurm's own limit on our jobs, as last met
    int64_t ceiling_until_us, listed_us, listing_gap_us, weighed_us;
    bool is_replaying; // an earlier run's jobs are being looked for
    bool has_abandoned_jobs, has_told_of_limit, is_unpinning;
    Chains chains;
    Arena arena;
} Slurm;

// jobs.c
// The shell text that runs the job's script, and notes its start and end in the folder of news.
void slurm_add_job_text(Text *text, const Slurm *slurm, const SlurmJob *job);
// "TAG.SERIAL.KEY", to release with free().
char *slurm_label(const Slurm *slurm, const SlurmJob *job);
// Reads "SERIAL.KEY" into a job that no task wants, and returns what follows; NULL for any other text.
const char *slurm_read_label(const char *text, SlurmJob *job);
SlurmJob *slurm_find(Slurm *slurm, uint64_t serial);
int slurm_read_news(Slurm *slurm, Error *error);
void slurm_see_start(Slurm *slurm, SlurmJob *job, uint32_t node);
void slurm_doom(SlurmJob *job, Outcome outcome);
// Tells of the job's end and forgets it, which moves the last job to its place. `remark` may be NULL, and is
// added to the task's error output.
int slurm_conclude(Slurm *slurm, SlurmJob *job, Outcome outcome, const char *remark, Error *error);
// Moves the first that waits to the jobs.
SlurmJob *slurm_admit(Slurm *slurm);

// submit.c
// Learns how the last sbatch went, and starts the next.
int slurm_submit(Slurm *slurm, Error *error);

// queue.c
// Lists the queue when that is due, cancels the doomed, and lifts pins.
int slurm_keep_up(Slurm *slurm, Error *error);
// The next few listings come quickly.
void slurm_list_soon(Slurm *slurm);

// steps.c
// Learns of the steps that have ended, and starts those that have room.
int slurm_run_steps(Slurm *slurm, Error *error);
// Ends the steps that an earlier run left.
int slurm_end_old_steps(const Slurm *slurm, Error *error);

// give_back.c
void slurm_give_back(Slurm *slurm);
