// --minimise: when to start each workflow, so that it runs while energy is cheap or clean and still ends in
// time.
#pragma once

#include "model/energy/site.h"
#include "service/choices.h"
#include "service/simulate/scenario.h"

typedef struct {
    Site site; // whose `start` stands for now, if it is set
    bool is_carbon;
} Aim;

// A workflow whose start may be put off.
typedef struct {
    const Workflow *workflow; // flat
    const Priors *priors;
    bool states_runtimes; // the workflow's own may stand in for priors
    const Arrival *arrival;
    Start *start;   // its `at_s` is the earliest, and is replaced with the choice
    bool has_begun; // in an earlier run, so it cannot wait
} Candidate;

typedef struct {
    const Aim *aim;
    const Settings *settings;
    const Choices *choices;
    bool is_shared; // other users may take room meanwhile
    VEC(Candidate) candidates;
} Deferral;

// The starts count from the first of them, for which `wait_s` must pass. Fails unless the rate is a series,
// and some goal a deadline.
int deferral_choose(const Deferral *deferral, double *wait_s, Error *error);
// Sets the scenario's starts, and puts its members in that order. The wait itself is not simulated.
int deferral_put_off(Scenario *scenario, const Aim *aim, const Choices *choices, Error *error);
// Adds one sentence. `name` is NULL for the only workflow.
void deferral_describe(Text *text, const Aim *aim, const char *name, const Start *start);
