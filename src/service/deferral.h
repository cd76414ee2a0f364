// --minimise: when to start a workflow, so that it runs while energy is cheap or clean and still ends in
// time.
#pragma once

#include "base/error.h"
#include "model/priors.h"
#include "model/site.h"
#include "service/choices.h"

typedef struct {
    double delay_s;
    double length_s;            // that the work was given; NAN if no earlier run tells
    double rate_now, rate_then; // the means over that length
    bool is_carbon;
} Deferral;

// It starts from the site's `start`, or from now. Fails unless the rate is a series, and the goal a deadline.
int deferral_choose(Deferral *deferral, const Workflow *workflow, const Priors *priors,
                    const Cluster *cluster, const Site *site, double deadline_s, Error *error);
// The same, from what earlier runs here taught of the workflow in that file.
int deferral_choose_for_run(Deferral *deferral, const char *path, const Choices *choices, uint32_t cores_here,
                            const Site *site, Error *error);
// One sentence, to release with free().
char *deferral_describe(const Deferral *deferral);
