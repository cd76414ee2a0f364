// The part of Analyse that needs a forecast: what limits the run, and whether its goal is in reach.
#pragma once

#include "control/plan/search.h"

// What has been reported, so that a lasting state is reported once.
typedef struct {
    bool bottleneck, at_risk, too_soon, too_small, drift;
} Reported;

// Reports what a finished search shows, and updates the forecasts in the knowledge.
void assess(Knowledge *knowledge, const Search *search, Reported *reported);
