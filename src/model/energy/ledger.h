// Where every joule went. For each node: tasks + idle + boots + other users + wattflow = its energy.
#pragma once

#include "model/loop/observation.h"
#include "model/pool/cluster.h"
#include "model/workflow/graph.h"

typedef enum {
    BASIS_UNKNOWN,
    BASIS_MODELLED,
    BASIS_MEASURED,
    BASIS_MIXED,
} EnergyBasis;

typedef struct {
    double tasks_j;
    double idle_j;  // on, or off
    double boots_j; // booting and halting
    double others_j;
    double own_j;
    double total_j;
    EnergyBasis basis;
} Account;

typedef struct Ledger Ledger;

// The cluster and graphs are borrowed. A node's figures may be changed right after ledger_settle().
Ledger *ledger_create(const Cluster *cluster);
void ledger_destroy(Ledger *ledger);
// Workflows are numbered in the order that they are added.
void ledger_add_workflow(Ledger *ledger, const Graph *graph);
// The cores that each task keeps busy, borrowed. With NULL, the default, it is all that it reserves.
void ledger_set_loads(Ledger *ledger, uint32_t workflow, const float *loads);
// Once it has ended: forgets its graph, and the figures of its tasks and kinds.
void ledger_close_workflow(Ledger *ledger, uint32_t workflow);
// Observations come in order of time. Each costs O(1).
void ledger_observe(Ledger *ledger, const Observation *observation);
// Brings one node's account, or every node's for NO_INDEX, up to that time.
void ledger_settle(Ledger *ledger, uint32_t node, int64_t time_us);

// Each of these is for one node, or for the whole cluster with NO_INDEX.
Account ledger_account(const Ledger *ledger, uint32_t node);
double ledger_watts(const Ledger *ledger, uint32_t node);
// With its running attempts, as far as their nodes are settled.
double ledger_workflow_joules(const Ledger *ledger, uint32_t workflow);
// Of the attempts that have ended.
double ledger_task_joules(const Ledger *ledger, uint32_t workflow, uint32_t task);
double ledger_kind_joules(const Ledger *ledger, uint32_t workflow, uint32_t kind);

// A metered node's account is cut into windows. Each stands as modelled until its measurement comes.
struct Measurement;
struct CpuUse;

// An attempt on a metered node, once every window that it ran in is measured and shared out.
typedef struct {
    uint64_t number; // how many OBSERVED_TASK_ENDED came before its own
    uint32_t workflow, task;
    double modelled_j; // which the ledger had for it until now
    double joules;
} SettledAttempt;

typedef VEC(SettledAttempt) SettledAttempts;

// Call it before the node's first observation.
void ledger_meter_node(Ledger *ledger, uint32_t node);
// Ends the node's window, and returns its modelled joules. `held` gets the time that cores were held in it.
double ledger_cut(Ledger *ledger, uint32_t node, int64_t time_us, struct CpuUse *held);
// Once the last window is cut: attempts that still run hold back the others' joules no longer.
void ledger_abandon_running(Ledger *ledger, uint32_t node, int64_t time_us);
// For the node's oldest window that has none. It appends the attempts whose joules this makes final.
void ledger_measure(Ledger *ledger, uint32_t node, const struct Measurement *measurement,
                    SettledAttempts *settled);

const char *energy_basis_name(EnergyBasis basis);
