// Looks for a better plan than the last, a slice at a time.
#pragma once

#include "control/plan/moves.h"

typedef struct {
    bool seeds;     // also try plans from scratch
    uint32_t moves; // the most changes to try
    size_t effort;  // and the most steps of forecasts to spend on them
} Thoroughness;

typedef struct {
    Outlook outlook;
    Appraiser appraiser;
    Appraisal best, candidate;
    Verdict before; // the median of the plan that it started from
    bool may_change, improved;
    Thoroughness left;
    uint32_t seed_nodes, seed_order, opening_moves;
    Random random;
} Search;

// `search->outlook` has been made.
void search_begin(Search *search, const Plan *plan, Thoroughness thoroughness, Random random);
// Works for about that many steps of forecasts. Returns true once it is over.
bool search_advance(Search *search, size_t effort);
void search_free(Search *search);
