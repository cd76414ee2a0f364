// Two runs side by side: their totals, and then what moved.
#pragma once

#include "base/units.h"
#include "report/report.h"

// One row. Each pair is for the first run and the second, and NAN where that run has no such figure.
typedef struct {
    const char *name, *label;
    bool is_in[2];
    double joules[2];
    double tasks[2], mean_s[2], seconds[2]; // of a kind
} Pair;

typedef VEC(Pair) Pairs;

typedef struct {
    const char *key, *label;
    Quantity quantity;
    double values[2];
} Total;

typedef struct {
    const Report *runs[2];
    VEC(Total) totals;
    Pairs kinds, components;    // the largest change first
    Pairs parts;                // the rest of the ledger: with the kinds, they add up to each run's energy
    VEC(const char *) cautions; // why the two may not be alike, a sentence each
} Contrast;

// From the first to the second; 0 if it is only rounding.
double pair_change(const double *values);

// It borrows from both reports.
Contrast contrast_make(const Report *first, const Report *second);
void contrast_free(Contrast *contrast);
Json *contrast_to_json(const Contrast *contrast);
void contrast_to_text(const Contrast *contrast, Text *text);
