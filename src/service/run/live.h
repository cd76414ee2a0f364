// The state of a live run, shared by the files of this folder.
#pragma once

#include "engine/batch/engines.h"
#include "engine/dagman/dagman.h"
#include "format/command.h"
#include "record/learned.h"
#include "record/record.h"
#include "service/loop.h"
#include "service/metering/metering.h"
#include "service/pool/site.h"
#include "service/pool/wishes.h"
#include "service/resume/aside.h"
#include "service/resume/kin.h"
#include "service/run/adviser.h"
#include "service/run/company.h"
#include "service/run/run.h"
#include "service/run/waiting.h"

typedef enum {
    SUBFLOW_NONE, // the attempt is not a subflow's, or is over
    SUBFLOW_PRE,
    SUBFLOW_TO_OPEN,
    SUBFLOW_INNER,
    SUBFLOW_TO_CLOSE,
    SUBFLOW_POST,
} SubflowPhase;

// An attempt that has been asked for and has not ended.
typedef struct {
    Checkpoint checkpoint;
    uint32_t number;
    Stamps stamps;
    Paths replaced;
    Text error_tail;
    Action action;
    SubflowPhase phase;
    uint32_t inner; // a subflow's workflow
    int pre_result, inner_result;
} Underway;

// The task that an inner workflow stands in for.
typedef struct {
    uint32_t workflow, task, depth;
    uint32_t earlier;      // the workflow of that task's attempt before, or NO_INDEX
    int64_t not_before_us; // as in Flow
} FlowOrigin;

typedef struct {
    Workflow *workflow;
    Flow flow;
    uint32_t *underway_at; // for each task under way, its place in Live.underway
    bool has_timings, has_succeeded;
    FlowOrigin origin;   // zeroed for the workflow that the user named
    int64_t *success_us; // for each task, when its success began, or 0; NULL unless workflows are nested
    uint32_t task_count, done, failed, running, skipped; // a task that awaits its retry counts as failed
    int abort_status, exit_status;
    bool has_final, has_finished;
    bool is_reopened;  // its task's attempt is an earlier run's
    bool is_replaced;  // by a later attempt of its task
    bool is_aborted;   // by one of its own tasks
    bool is_abandoned; // since a workflow around it was aborted
} LiveFlow;

typedef struct {
    Engine supervisor; // what the loop sees: `engine`, with the duties that are the same for every engine
    Engine *engine;
    const RunRequest *request;
    Settings *settings;
    ControllerSetup setup;
    Controller *controller;
    Adviser adviser; // whose `setup` it is, if there is one
    Ledger *ledger;
    Metering *metering;
    Record *record;
    Workplace workplace;
    Kin kin;
    Lessons lessons;
    Checkpoints *checkpoints;
    Aside aside;
    PoolSite site; // open if the nodes are a batch system's
    Wishes wishes;
    Company company;
    Waiting *waiting;
    const BatchEngine *batch; // not NULL if wattflow submits the jobs
    Dagman dagman;            // if that does
    int64_t quiet_unix_us;    // no task of an earlier run has run since

    VEC(LiveFlow) flows;
    uint32_t announced; // of the flows, which are all but for a moment
    VEC(Underway) underway;
    Indices unused_underway;
    Observations unreported; // the service's own, for the next step
    int64_t now_us, next_tick_us, next_totals_us;
    double last_tick_j;
    uint32_t skipped, on_nodes;
    int signals_heeded;
    bool broke_cap;
    bool pins; // a batch system's jobs are kept to the controller's nodes
    const char *energy_note;
    Node whole_node;       // this machine before -j narrowed it
    Observations own_ends; // of attempts that no engine has
    VEC(Action) passed;    // the actions of a step that go to the engine
    bool is_urgent;        // the next step must not wait for the engine
    uint32_t excused;      // aborts by tasks that succeeded
    LiveFlow replaced;     // the counts of inner workflows whose tasks were tried again
    char *runner_path;
    Words runner_words;
    Task runner;
    Words profiler_words;
    Task profiler;
} Live;

static inline bool live_is_pooled(const Live *live)
{
    return live->site.setup.system;
}

static inline bool live_is_steering(const Live *live)
{
    return live->request->dagman_options;
}

// run.c
// From `setup`.
int live_create_controller(Live *live, Error *error);
// So that `stop` can find it.
void live_record_process(Record *record);
int live_open_books(Live *live, const Workflow *workflow, Error *error);

// waiting.c
// Chooses the starts of a run that is ready, and tells the user.
int waiting_plan(Live *live, Waiting *waiting, Error *error);
// Makes the record, and waits until it is time or a signal comes. `summary` has the run's name and tasks.
int waiting_pass(const Live *live, const Summary *summary, Waiting *waiting, Error *error);
// Ends the record of a run that never started.
int waiting_give_up(Waiting *waiting, RunResult *result, Error *error);

// pooled.c
// Joins the pool's nodes to the settings, and fills in the controller's setup. `user` is as for a PoolSite.
int pooled_open(Live *live, const BatchSystem *system, const char *user, const Workflow *workflow,
                Error *error);
void pooled_heed_wishes(Live *live, const Workflow *workflow);
// Adds to the workflow's problems.
void pooled_check(const Live *live, Workflow *workflow);
DeskSetup pooled_desk(Live *live);
Engine *pooled_engine(Live *live, const Workflow *workflow, Error *error);

// reattach.c
// Once the first flow is open. It opens the inner workflows that were under way, and adopts the jobs that go
// on. No other job of an earlier run is left.
int reattach_jobs(Live *live, Error *error);

// steer.c
int steer_begin(Live *live, Error *error);
void steer_conclude(Live *live, const Observation *end);
// Once the controller is done: lets every job go, waits for DAGMan's end, and takes its word on the tasks.
int steer_await_verdict(Live *live, Summary *summary, Error *error);

// flows.c
// Adds a flow, of which only the run knows as yet. The run owns the workflow from now on, even if this fails.
int flows_open(Live *live, Workflow *workflow, const FlowOrigin *origin, Error *error);
// Undoes that.
void flows_drop_last(Live *live);
// It also notes their `success_us`.
void flows_find_skipped(Live *live, LiveFlow *owner, Indices *skipped);
// Gives the next flow's workflow to the controller, the ledger, the record and the engine. It frees `priors`.
int live_announce(Live *live, Priors *priors, Error *error);
// Opens and announces a checked workflow, to arrive with the next step.
int live_add_workflow(Live *live, Workflow *workflow, const FlowOrigin *origin, Error *error);
// Keeps only the counts of an inner workflow that has succeeded.
void live_forget_flow(Live *live, uint32_t workflow);
void live_free_flows(Live *live);

// nodes.c
int nodes_find_runner(Live *live, Error *error);
// An engine's `task_to_start`.
const Task *nodes_task_to_start(void *context, uint32_t workflow, uint32_t index);
void nodes_note_start(Live *live, const Action *action);
// May turn the outcome into a refusal or an abort.
void nodes_judge(Live *live, Observation *end);
void nodes_note_finish(Live *live, const Action *finish);

// profiling.c. These do nothing unless a kind is profiled.
int profiling_check(const Live *live, const Workflow *workflow, Error *error);
// What to start in place of `task`, which would start the workflow's task of that index.
const Task *profiling_wrap(Live *live, const Workflow *workflow, uint32_t index, const Task *task);
void profiling_finish(Live *live);

// company.c
// Reads and checks each of several workflows, and readies the controller's setup for them.
int company_check(Live *live, const Workflow *frame, Error *error);
// Those that the earlier run had begun do not wait for their time again.
void company_resume(Live *live);
Goal company_goal(const Live *live, uint32_t workflow);
// Whether the time has come for a subflow to open.
bool company_admits(const Live *live, const Action *opening);
// Before the flow is announced.
void company_note_arrival(Live *live, const FlowOrigin *origin);
// A loop's `admit`.
int company_await(void *context, int64_t now_us, int64_t *next_us, Error *error);
// After the ledger has seen it.
void company_observe(Live *live, const Observation *seen);
void company_note_finish(Live *live, uint32_t workflow);
// The time at the end of its deadline that a workflow was to leave unused.
double company_spare_s(const Live *live, uint32_t workflow);
// The name of the workflow that this one is or is inside of; NULL unless there are several.
const char *company_name_of(const Live *live, uint32_t workflow);
// Makes the shares final, and records them.
void company_close(Live *live, RunState state);

// subflows.c
// Reads the workflow that a task stands for, and fits it to the nodes.
Workflow *subflows_read(Live *live, const Workflow *outer, uint32_t task, Error *error);
// Opens the flow of a ready task and adopts its attempt, if the earlier run had got as far.
int subflows_reopen(Live *live, uint32_t workflow, uint32_t task, Error *error);
// Passes on to the engine the actions that are its own.
int subflows_act(Live *live, const Action *actions, size_t count, Error *error);
// Whether what the engine saw is only a part of a subflow's attempt, which the controller must not see.
bool subflows_take(Live *live, Observation *seen);
// Opens and closes inner workflows. Call it before each wait.
int subflows_advance(Live *live, Error *error);
// Ends the attempts of a workflow and of those inside it.
void subflows_cancel(Live *live, uint32_t workflow);

// attempts.c
Underway *underway_of(const Live *live, uint32_t workflow, uint32_t task);
int attempt_prepare(Live *live, const Action *action, Error *error);
// For a task whose last attempt goes on.
void attempt_adopt(Live *live, uint32_t workflow, uint32_t task);
// Adds the inputs' sizes to `bytes`, which may be NULL.
uint64_t attempt_input_print(Flow *flow, uint32_t task, double *bytes);
// May turn a success into a failure.
void attempt_conclude(Live *live, Observation *end);
// An engine's `on_output`.
int attempt_keep_output(void *context, uint32_t workflow, uint32_t task, int stream, const char *bytes,
                        size_t length, Error *error);
void attempts_free(Live *live);

// supervisor.c
// Runs until every workflow has finished.
int live_supervise(Live *live, Error *error);
Summary live_summary(const Live *live, RunState state);
