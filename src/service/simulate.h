// Runs the controller on a modelled cluster.
#pragma once

#include "report/simulation.h"
#include "service/choices.h"
#include "service/scenario.h"

typedef struct {
    Choices choices;
    bool restore;              // count the boots that put the nodes back on
    bool record;               // store it as a run
    const char *schedule_path; // may be NULL
} SimulateOptions;

// Each appends its results, whose texts last as long as the scenario.
int simulate_one(const Scenario *scenario, const SimulateOptions *options, Simulations *results,
                 Error *error);
// Every policy, under the same goal.
int simulate_compare(const Scenario *scenario, const SimulateOptions *options, Simulations *results,
                     Error *error);
// One policy, at its fastest and under ever later deadlines.
int simulate_sweep(const Scenario *scenario, const SimulateOptions *options, Simulations *results,
                   Error *error);
