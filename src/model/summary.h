// How a run went, or is going: the totals that every verb shares and that listings show.
#pragma once

#include "model/energy/ledger.h"
#include "model/loop/goal.h"

// Records store these numbers, so new states go at the end.
typedef enum {
    RUN_GOING,
    RUN_SUCCEEDED,
    RUN_FAILED,
    RUN_STOPPED, // by a signal
    RUN_DIED,    // its process went away without a word
} RunState;

typedef struct {
    const char *run;  // the stored run's id; NULL if there is none
    const char *verb; // "run", "simulate", "measure", ...
    const char *name; // of the workflow, or the command
    RunState state;
    int64_t began_unix_us;                 // 0 if it has no date
    uint32_t tasks, done, skipped, failed; // `done` includes the skipped
    double makespan_s;
    bool goal_met;
    Account energy;          // to the end of the last task
    double restore_j;        // the boots that put a pool back
    const char *energy_note; // where the figure comes from, such as "from pi.yml"; may be NULL
} Summary;

// What a goal comes to. A limit that is not stated, or that rests on an unknown figure, is NAN.
typedef struct {
    double seconds, joules;
} Allowance;

// Whether it says anything of time or energy, beyond a cap or a limit on nodes.
bool goal_has_aim(const Goal *goal);
bool goal_is_default(const Goal *goal);
// The stock schedule's figures may be NAN.
Allowance goal_allowance(const Goal *goal, double stock_s, double stock_j);
// Whether a run succeeded, and kept to that.
bool summary_is_within(const Summary *summary, Allowance allowed);
const char *run_state_name(RunState state);
