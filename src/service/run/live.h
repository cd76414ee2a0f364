// The state of a live run, shared by the files of this folder.
#pragma once

#include "record/record.h"
#include "service/loop.h"
#include "service/resume/aside.h"
#include "service/resume/workplace.h"
#include "service/run.h"

// An attempt that has been asked for and has not ended.
typedef struct {
    Checkpoint checkpoint;
    uint32_t number;
    Stamps stamps;
    Paths replaced;
    Text error_tail;
} Underway;

typedef struct {
    Workflow *workflow;
    Flow flow;
    uint32_t *underway_at; // for each task under way, its place in Live.underway
    bool has_timings, has_succeeded;
} LiveFlow;

typedef struct {
    Engine supervisor; // what the loop sees: `engine`, with the duties that are the same for every engine
    Engine *engine;
    const RunRequest *request;
    Settings *settings;
    ControllerSetup setup;
    Controller *controller;
    Ledger *ledger;
    Record *record;
    Workplace workplace;
    Checkpoints *checkpoints;
    Aside aside;
    int64_t quiet_unix_us; // no task of an earlier run has run since

    VEC(LiveFlow) flows;
    VEC(Underway) underway;
    Indices unused_underway;
    Observations unreported; // the service's own, for the next step
    int64_t now_us, next_tick_us, next_totals_us;
    double last_tick_j;
    uint32_t skipped;
    int signals_heeded;
    bool broke_cap;
    const char *energy_note;
} Live;

// flows.c
// Gives a checked workflow to the controller, the engine, the ledger and the record, to arrive with the next
// step. The run owns it from now on, even if this fails. `scope` is as for flow_open().
int live_add_workflow(Live *live, Workflow *workflow, const char *scope, Error *error);
void live_free_flows(Live *live);

// attempts.c
int attempt_prepare(Live *live, const Action *action, Error *error);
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
