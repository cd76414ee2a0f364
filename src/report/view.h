// A stored run as flat arrays: its nodes, and the tasks and kinds of all its workflows under one numbering.
#pragma once

#include "model/loop/reasons.h"
#include "record/store.h"

typedef struct {
    const char *name, *type;
    uint32_t cores;
    Account energy; // BASIS_UNKNOWN until the run has ended
} ViewNode;

typedef struct {
    const char *name;
    uint32_t kind, memory_mib;
    uint32_t first_parent; // its parents end where those of the next task begin
    uint16_t cores;
    bool is_work; // not a join or a subflow
} ViewTask;

// The outcome of an attempt that had not ended when the record was last written.
#define OUTCOME_UNFINISHED UINT16_MAX

typedef struct {
    int64_t start_us, end_us;
    double cpu_s, peak_memory_bytes, energy_j; // NAN if unknown
    uint32_t task, node;                       // `node` may be NO_INDEX
    uint16_t outcome;
} ViewAttempt;

typedef VEC(ViewAttempt) ViewAttempts;

typedef struct {
    StoredRun *run;
    const Summary *summary;
    bool shares_nodes; // with other work, so it bears idle power only for the cores that it holds
    bool lacks_order;  // it was imported from a log that states no dependencies
    VEC(ViewNode) nodes;
    VEC(ViewTask) tasks;
    Indices parents;
    Indices workflow_ends; // the number of tasks in each workflow and those before it
    Indices outer_tasks;   // for each workflow, the task of an earlier one that stands for it, or NO_INDEX
    Names kinds;
    Arena arena;
} RunView;

// Close it even if this fails.
int view_open(RunView *view, const char *name, Error *error);
void view_close(RunView *view);
// Appends the attempts that have ended.
int view_attempts(const RunView *view, ViewAttempts *attempts, Error *error);

// The view's number for a workflow's task, or NO_INDEX.
uint32_t view_task(const RunView *view, uint32_t workflow, uint32_t task);
Subject view_subject(const RunView *view, uint32_t workflow, uint32_t task, uint32_t node);
uint32_t view_parents_end(const RunView *view, uint32_t task);
const char *attempt_outcome_name(const ViewAttempt *attempt);
// NAN if it is unknown.
double view_energy_j(const RunView *view);

static inline double attempt_seconds(const ViewAttempt *attempt)
{
    return us_to_seconds(attempt->end_us - attempt->start_us);
}

// Its work was thrown away.
static inline bool attempt_was_wasted(const ViewAttempt *attempt)
{
    return attempt->outcome != OUTCOME_SUCCEEDED && attempt->outcome != OUTCOME_UNFINISHED;
}
