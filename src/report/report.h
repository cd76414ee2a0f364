// The report on one run: what it cost, where that went, and what would have been better.
#pragma once

#include "model/profile/profile.h"
#include "model/settings.h"
#include "model/workflow/arrival.h"
#include "report/digest/footprint.h"

typedef struct {
    const char *label;
    double seconds, joules;
} TradeOff;

typedef struct {
    const char *name; // NULL if there is none
    double seconds, joules;
    double model_error; // how far the model misses this very run, as a share
    bool is_claimed;    // the difference is larger than that
} Baseline;

typedef struct {
    const char *change, *how; // a sentence each
    const char *method;       // "simulated", "replayed" or "recorded"
    double saved_j, saved_co2_g;
    double extra_s; // NAN if unknown
} Advice;

// What else could have happened. A zeroed one is empty.
typedef struct {
    Baseline baseline;
    VEC(TradeOff) trade_offs;
    VEC(Advice) advice; // the largest saving first
    const char *note;   // how far to trust the simulated figures, or why there are none
    Arena arena;
} Alternatives;

typedef struct {
    RunView view;
    Settings *settings; // with the watts of the run's nodes; may be NULL
    Digest digest;
    const Site *site;
    Footprint footprint;
    Alternatives alternatives;
    Tenants tenants; // none for a run of one workflow
    Profile profile; // empty unless the run has one
} Report;

// Its lists of kinds, nodes, components and chained tasks are no longer than `most`.
Json *report_to_json(const Report *report, size_t most);
// A screenful.
void report_to_text(const Report *report, Text *text);
