// Commands, or one command under several settings, each run some times.
#pragma once

#include "model/trial.h"

// A mean and its 95% interval, which reaches `margin` either way; NAN from a single run.
typedef struct {
    double mean, margin;
} Estimate;

typedef struct {
    const char *command;
    const char *setting; // of the lever; NULL if there is none
    VEC(Trial) trials;   // only the last keeps its moments
} Variant;

typedef struct {
    VEC(Variant) variants;
    const char *lever; // NULL unless tuning; the first variant is then the machine as found
    double slowdown;   // allowed when tuning
    double work;       // that one run does; NAN if not stated
    const char *work_unit;
} Comparison;

typedef double TrialFigure(const Trial *trial);
TrialFigure trial_seconds, trial_joules, trial_command_joules;

Estimate variant_estimate(const Variant *variant, TrialFigure *figure);
// The variant of least energy, and when tuning within the slowdown. NULL if some variant never ran to a good
// end.
const Variant *comparison_best(const Comparison *comparison);
// Whether the two variants' energies differ by more than chance would explain.
bool variants_differ(const Variant *one, const Variant *other);
// Adds to the total of the same name, or appends one.
void components_add(ComponentTotals *sum, const ComponentTotals *more);
