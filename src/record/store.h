// The stored runs: finding, listing and opening them.
#pragma once

#include "base/text.h"
#include "model/loop/decision.h"
#include "model/summary.h"
#include "model/workflow/priors.h"

typedef struct StoredRun StoredRun;
typedef VEC(Summary) Summaries;

// The newest `most` runs, oldest first. Their texts live in `arena`. One that cannot be read has the verb "".
int store_list(size_t most, Arena *arena, Summaries *runs, Error *error);
// Whether `name` picks a stored run: "last", "previous", an id, or the start or end of only one id.
bool store_has(const char *name);
// These also take the name of a run, for the newest of that name.
// A run's latest totals, without opening it. Their texts live in `arena`.
int store_summary(const char *name, Arena *arena, Summary *summary, Error *error);

// What these functions give lasts until the run is closed.
StoredRun *stored_open(const char *name, Error *error);
void stored_close(StoredRun *run);
const Summary *stored_summary(const StoredRun *run);
// NULL or NAN if the run has no such fact.
const char *stored_text(StoredRun *run, const char *name);
double stored_number(StoredRun *run, const char *name);

typedef struct {
    Workflow *workflow; // the caller's, to release with workflow_destroy()
    Goal goal;
    Priors priors;       // the caller's, to release with priors_free()
    uint64_t first_step; // it arrived with this step, counted from 0
} StoredWorkflow;

uint32_t stored_workflow_count(StoredRun *run);
// The workflow does not depend on the run staying open. Its runtimes are all NAN.
int stored_graph(StoredRun *run, uint32_t number, StoredWorkflow *stored, Error *error);
// The same, with the runtimes of its successful attempts, here or in the runs that this one resumed.
int stored_workflow(StoredRun *run, uint32_t number, StoredWorkflow *stored, Error *error);

typedef VEC(Timing) Timings;
// Appends the run's successful attempts. Their texts live in `arena`.
int stored_timings(StoredRun *run, Arena *arena, Timings *timings, Error *error);

// Returns 0 to go on, or -1.
typedef int StepVisitor(void *context, int64_t now_us, const Observations *seen, const Decisions *decisions,
                        Error *error);
int stored_steps(StoredRun *run, StepVisitor *visit, void *context, Error *error);

// What one attempt did. An attempt that was under way when its run died has none of these.
typedef struct {
    uint32_t attempt;
    int64_t start_us; // equal to the end if it never started
    Observation end;
    double energy_j;
} StoredAttempt;
typedef VEC(StoredAttempt) StoredAttempts;

int stored_attempts(StoredRun *run, uint32_t workflow, uint32_t task, StoredAttempts *attempts, Error *error);
// Appends what was kept of a stream (1 or 2) of an attempt, or of the latest that printed for attempt 0.
int stored_output(StoredRun *run, uint32_t workflow, uint32_t task, uint32_t attempt, int stream, Text *text,
                  Error *error);
