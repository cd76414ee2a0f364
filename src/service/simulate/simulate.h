// Runs the controller on a modelled cluster.
#pragma once

#include <stdio.h>

#include "report/simulation.h"
#include "service/choices.h"
#include "service/simulate/scenario.h"

typedef struct {
    Choices choices;
    bool restore;   // count the boots that put the nodes back on
    bool sliced;    // plan as a live run does
    bool record;    // store it as a run
    FILE *schedule; // takes what each node did; may be NULL
} SimulateOptions;

// `stock` is the baseline, or NULL if there is none. The result's texts last as long as the scenario. Its
// tenants are the caller's to release.
int simulate_once(const Scenario *scenario, const SimulateOptions *options, const Simulation *stock,
                  Simulation *result, Error *error);
// Sets `goal_met`.
void simulation_judge(Simulation *simulation);
