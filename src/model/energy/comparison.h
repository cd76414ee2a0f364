// Commands, or one command under several settings, each run some times.
#pragma once

#include "model/energy/trial.h"

// A mean and its 95% interval, which reaches `margin` either way; NAN from a single run.
typedef struct {
    double mean, margin;
} Estimate;

typedef struct {
    const char *command;
    const char *setting;       // of the lever; or the parameters; NULL if there is none
    const char *const *values; // one for each parameter
    VEC(Trial) trials;         // only the last keeps its moments
} Variant;

typedef struct {
    VEC(Variant) variants;
    const char *lever; // NULL unless tuning; the first variant is then the machine as found
    double slowdown;   // allowed when tuning
    double work;       // that one run does; NAN if not stated
    const char *work_unit;
    const char **parameters; // that are swept
    size_t parameter_count;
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
// What profiles and fits call the component that a channel belongs to: "package", or a rail's own name.
const char *component_label(const ComponentTotal *total);
// Whether it measured something, and is not a second meter on a component that is counted.
bool component_stands_alone(const ComponentTotals *totals, size_t index);
const char *counter_name(Counter counter);
