// The simulated engine. It alone sees the true runtimes and the true nodes, and tells what they do through
// the same observations as any other engine.
#pragma once

#include "engine/engine.h"
#include "model/energy/ledger.h"
#include "model/loop/schedule.h"

typedef struct {
    const Cluster *told;  // what the controller knows; borrowed
    const Cluster *truth; // the same nodes by name, in any order; borrowed
    const Yaml *faults;   // may be NULL; borrowed
    uint64_t seed;
    bool must_restore;
    bool keep_schedule;
    bool forgets_tasks; // of each workflow that has ended, so that a long line of them takes little memory
} SimSetup;

typedef struct {
    int64_t end_us;
    double restore_j;    // the boots that would put every node back on; 0 unless `must_restore`
    double peak_w;       // the highest draw while a task ran or a node booted
    uint32_t peak_nodes; // the most nodes that ran tasks at once
    Schedule schedule;   // in order of start; the caller's to release
} SimOutcome;

// A node as the world has it: a speed that is not stated is 1.
Node sim_true_node(const Node *stated);
// Fails if the two clusters name different nodes, or if the faults are badly stated. Each task of a workflow
// that is added must have a runtime.
Engine *sim_create(const SimSetup *setup, Error *error);
// Settled up to the present, and valid as long as the engine.
const Ledger *sim_ledger(Engine *engine);
// Closes the books at the present time.
SimOutcome sim_finish(Engine *engine);
