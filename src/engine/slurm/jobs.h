// The state of the Slurm engine, shared by its files. A task is a batch job, or inside an allocation a step.
#pragma once

#include "batch/slurm.h"
#include "engine/batch/roster.h"
#include "engine/slurm/chains.h"

#define SLURM_NEWS "news"

typedef struct {
    int64_t freed_us;   // when a job of ours last ended on it
    int64_t shunned_us; // until then no job is pinned to it
    Room used;          // by our steps
    bool is_given_back, is_leaving;
} NodeUse;

typedef struct {
    Roster roster;          // at most one of its jobs is not yet sent
    char tag[32];           // marks the jobs of this workflow and folder
    const char *user;       // in `arena`
    const char *allocation; // its job's number, or NULL outside one
    VEC(Job) waiting;       // in the order of their requests, from `first_waiting` on
    size_t first_waiting;
    NodeUse *nodes;
    uint32_t most_jobs, listings;
    uint32_t ceiling; // Slurm's own limit on our jobs, as last met
    int64_t ceiling_until_us, listed_us, listing_gap_us, weighed_us;
    int64_t look_began_us, looked_us; // at everyone's jobs; the last that ended
    bool has_told_of_limit, is_unpinning;
    Chains chains;
    Arena arena;
} Slurm;

// jobs.c
// The shell text that runs the job's script, and notes its start and end in the folder of news.
void slurm_add_job_text(Text *text, const Slurm *slurm, const Job *job);
// "TAG.SERIAL.KEY", to release with free().
char *slurm_label(const Slurm *slurm, const Job *job);
// Reads "SERIAL.KEY" into a job that no task wants, and returns what follows; NULL for any other text.
const char *slurm_read_label(const char *text, Job *job);
Job *slurm_find(Slurm *slurm, uint64_t serial);
// By Slurm's number for it, as a tool prints that.
Job *slurm_find_id(Slurm *slurm, const char *id);
int slurm_read_news(Slurm *slurm, Error *error);
// As roster_conclude().
int slurm_conclude(Slurm *slurm, Job *job, Outcome outcome, const char *remark, Error *error);
// Moves the first that waits to the jobs.
Job *slurm_admit(Slurm *slurm);

// submit.c
// Learns how the last sbatch went, and starts the next.
int slurm_submit(Slurm *slurm, Error *error);

// pins.c
// Takes away the pin of a job that is about to be sent, unless its node is known to be free of others. False
// while the answer is still a moment away.
bool slurm_settle_pin(Slurm *slurm, Job *job);
// Looks at everyone's jobs while a pin depends on them, and marks the jobs whose pins are to be lifted.
void slurm_watch_pins(Slurm *slurm);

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
