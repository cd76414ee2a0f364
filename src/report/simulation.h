// The result of a simulation, alone or beside others.
#pragma once

#include "model/loop/decision.h"
#include "model/workflow/arrival.h"
#include "report/summary.h"

// For a task of which neither the workflow nor the history tells anything.
#define ASSUMED_RUNTIME_S 60

enum {
    MOST_DECISION_KINDS = 32
};

typedef struct {
    uint32_t count;
    Finding first;
    int64_t first_us;
} Tally;

typedef struct {
    Summary summary;
    char run_id[64]; // empty unless it was recorded
    const char *policy;
    Goal goal;
    double peak_w;
    uint32_t peak_nodes;
    double stock_s, stock_j;   // of the stock schedule in the same world; NAN if that did not succeed
    double scale;              // on the runtimes
    uint32_t assumed_runtimes; // tasks that had none
    const char *account;       // lines on what was learned from an imported run, or NULL
    double wall_s;             // that the simulation itself took
    double longest_step_s;     // of the controller, if it planned in slices; else NAN
    Tally findings[MOST_DECISION_KINDS];
    uint32_t actions[MOST_DECISION_KINDS];
    Tenants tenants; // none for one workflow
} Simulation;

typedef VEC(Simulation) Simulations;

void simulations_free(Simulations *simulations);
Json *simulation_to_json(const Simulation *simulation);
void simulation_to_text(const Simulation *simulation, Text *text);
// One row for each, headed by its policy or by its deadline.
void simulations_to_table(const Simulations *simulations, bool by_policy, Text *text);
