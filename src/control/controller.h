// Monitor, Analyse and Plan. The controller has no I/O, clock or global, so the same calls give the same
// decisions.
#pragma once

#include "base/error.h"
#include "model/loop/decision.h"
#include "model/loop/goal.h"
#include "model/loop/observation.h"
#include "model/pool/cluster.h"
#include "model/workflow/graph.h"
#include "model/workflow/priors.h"

typedef struct Controller Controller;

typedef struct {
    const Cluster *cluster; // borrowed
    const char *policy;     // NULL for the default
    Goal goal;              // its power cap and limit on nodes hold for the whole pool
    EngineTraits traits;
    uint64_t seed;
    uint32_t retries;      // for a task whose workflow asks for none
    double idle_timeout_s; // for the `timeout` policy
    uint32_t ignored;      // a bit (1 << FindingKind) for each finding that is reported but not acted on
    bool several;          // the workflows have goals of their own, rather than being parts of one
    bool open_ended;       // more may arrive at any time, so the pool is looked after between them
} ControllerSetup;

typedef struct {
    bool finished;                  // every workflow has had its ACTION_FINISH
    uint32_t tasks;                 // of every workflow; joins are left out here and below
    uint32_t done, failed, running; // `done` includes the skipped; `running` has none that waits for any node
    double end_s;                   // forecast, from the start; NAN if there is none
    double stock_s, stock_j; // the controller's estimates for the stock schedule; NAN if there are none
} ControllerStatus;

// Fails for an unknown policy, or a cluster of no nodes.
Controller *controller_create(const ControllerSetup *setup, Error *error);
void controller_destroy(Controller *controller);

// The workflow arrives with the next step, and is numbered in order from 0. The graph has no cycle, and is
// borrowed until the workflow's ACTION_FINISH. `priors` may be NULL, and is copied.
void controller_add_workflow(Controller *controller, const Graph *graph, const Goal *goal,
                             const Priors *priors);

// The result is valid until the next step.
const Decisions *controller_step(Controller *controller, int64_t now_us, const Observation *seen,
                                 size_t count);
ControllerStatus controller_status(const Controller *controller);

// One of several workflows' share of the stock schedule's energy, as last forecast. NAN unless it is to save.
double controller_stock_share_j(const Controller *controller, uint32_t workflow);

// Whether it will ever choose a task's node, rather than leave that to an engine that has a queue.
bool controller_pins_tasks(const Controller *controller);

// The policies in order, the default first; NULL past the last.
const char *controller_policy_name(size_t index);
