// Simulations set against the stock schedule in the same world. Each function appends its results.
#pragma once

#include "service/simulate/simulate.h"

int what_if_single(const Scenario *scenario, const SimulateOptions *options, Simulations *results,
                   Error *error);
// Every policy, under the same goal.
int what_if_compare(const Scenario *scenario, const SimulateOptions *options, Simulations *results,
                    Error *error);
// One policy, at its fastest and under ever later deadlines.
int what_if_sweep(const Scenario *scenario, const SimulateOptions *options, Simulations *results,
                  Error *error);
