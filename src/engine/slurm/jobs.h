// The state of the Slurm engine, shared by its files. A task is a batch job, or inside an allocation a step.
#pragma once

#include "batch/slurm.h"
#include "engine/batch/roster.h"
#include "engine/slurm/chains.h"
#include "engine/slurm/pin_journal.h"

#define SLURM_NEWS "news"
#define SLURM_CANCELLED "CANCELLED AT" // in what Slurm tells a job or step that it is about to end
#define SLURM_LOG "slurm"              // the ending of the file for what Slurm itself tells a job

typedef struct {
    int64_t freed_us;   // when a job of ours last ended on it
    int64_t shunned_us; // until then no job is pinned to it
    Room used;          // by our steps
    // Slurm never frees the cores of a step that runs while its allocation shrinks. Only a step that may
    // overlap others can have them.
    uint32_t leaked_cores;
    bool is_given_back, is_leaving;
} NodeUse;

typedef struct {
    Roster roster;          // at most one of its jobs is not yet sent
    char tag[32];           // marks the jobs of this workflow and folder
    const char *user;       // in `arena`
    const char *real_root;  // the working folder with no links; in `arena`
    const char *allocation; // its job's number, or NULL outside one
    VEC(Job) waiting;       // in the order of their requests, from `first_waiting` on
    size_t first_waiting;
    NodeUse *nodes;
    uint32_t most_jobs, listings;
    uint32_t ceiling; // Slurm's own limit on our jobs, as last met
    int64_t ceiling_until_us, listed_us, listing_gap_us, weighed_us;
    int64_t look_began_us, looked_us; // at everyone's jobs; the last that ended
    bool is_unpinning;
    Changes *pin_journal; // from the first pin on
    Names told_bars;      // the reasons that keep jobs from ever starting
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
// By Slurm's number for it, as a tool prints that.
Job *slurm_find_id(Slurm *slurm, const char *id);
int slurm_read_news(Slurm *slurm, Error *error);
// The start of a job's SLURM_LOG, on one line; "" if there is none.
void slurm_read_log(const Slurm *slurm, const Job *job, char *text, size_t size);
// Whether Slurm's words say that it has killed something for its memory.
bool slurm_blames_memory(const char *words);
// As roster_conclude().
int slurm_conclude(Slurm *slurm, Job *job, Outcome outcome, const char *remark, Error *error);
// Moves the first that waits to the jobs.
Job *slurm_admit(Slurm *slurm);

// submit.c
// Learns how the last sbatch went, and starts the next.
int slurm_submit(Slurm *slurm, Error *error);
// Whether a tool's complaint says that the controller is away.
bool slurm_is_outage(const char *complaint);

// pins.c
// Takes away the pin of a job that is about to be sent, unless its node is known to be free of others. False
// while the answer is still a moment away.
bool slurm_settle_pin(Slurm *slurm, Job *job);
// Looks at everyone's jobs while a pin depends on them, and marks the jobs whose pins are to be lifted.
void slurm_watch_pins(Slurm *slurm);

// queue.c
// Lists the queue when that is due, cancels the doomed, and lifts pins.
int slurm_keep_up(Slurm *slurm, Error *error);
// Only the listing.
int slurm_list_queue(Slurm *slurm, Error *error);
// The next few listings come quickly.
void slurm_list_soon(Slurm *slurm);

// steps.c
// Learns of the steps that have ended, gives nodes back, and starts the steps that have room.
int slurm_run_steps(Slurm *slurm, Error *error);
// Ends the steps that an earlier run left.
int slurm_end_old_steps(const Slurm *slurm, Error *error);

// give_back.c
// No step may start while the errand for it, SUBMITTING, runs.
void slurm_give_back(Slurm *slurm);
