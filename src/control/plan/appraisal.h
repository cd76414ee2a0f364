// Prices a plan against the goal, over all the futures.
#pragma once

#include "control/plan/verdict.h"

typedef struct {
    Plan plan;
    Verdict *verdicts;               // by future
    float *first_use_s, *last_end_s; // a row of nodes for each future
    double cost;                     // the mean; infinite if the appraisal was given up
} Appraisal;

typedef struct {
    const Outlook *outlook;
    Forecaster *forecaster;
    double *fastest_s; // by future, with every node on
    double *soonest_s; // the same for each stake, in a row for each future
    uint32_t *order;   // of futures, the most telling first
    bool rescues;      // forecasts allow for a later change of plan
    size_t effort;
} Appraiser;

void appraiser_init(Appraiser *appraiser, const Outlook *outlook);
void appraiser_free(Appraiser *appraiser);
void appraisal_init(Appraisal *appraisal, const Outlook *outlook, const Plan *plan);
void appraisal_free(Appraisal *appraisal);

// Gives up as soon as the plan is unlikely to beat `rival`, which may be NULL.
void appraise(Appraiser *appraiser, Appraisal *appraisal, const Appraisal *rival);
// Finds only when the plan first uses each node, on a few futures.
void appraise_use(Appraiser *appraiser, Appraisal *appraisal);
// Orders the futures by what they tell about plans near this one.
void appraiser_focus(Appraiser *appraiser, const Appraisal *best);

// Over the futures, that quantile of one node's column in `first_use_s` or `last_end_s`.
double use_quantile(const Outlook *outlook, const float *rows, uint32_t node, double share);
// The median end and energy.
Verdict verdict_median(const Outlook *outlook, const Verdict *verdicts);
double verdict_mean_penalty(const Outlook *outlook, const Verdict *verdicts);
