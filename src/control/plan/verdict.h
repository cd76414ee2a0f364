// Prices one forecast against the goal.
#pragma once

#include "control/plan/forecast.h"

typedef struct {
    double end_s, joules;
    double cost;    // in logs, so 0.01 is about 1% of the run's energy
    double penalty; // the part of `cost` that is for missing the goal
} Verdict;

// Whether guessed runtimes put the deadline beyond any plan, in a future whose fastest end is that.
bool deadline_is_hopeless(const Outlook *outlook, double fastest_s);
// `fastest_s` is the end with every node on. No plan is blamed for missing what that misses.
Verdict verdict_on(const Outlook *outlook, const Future *future, Forecast outcome, double fastest_s);
// The same for several workflows, with each one's end when every node is on.
Verdict verdict_on_stakes(const Outlook *outlook, Forecast outcome, const double *fastest_s);
// That workflow's share of the forecast's energy.
double stake_joules(const Outlook *outlook, Forecast outcome, uint32_t stake);
