// What one channel of a meter measured, as the energy between the moments at which it moved.
#pragma once

#include <stdbool.h>

#include "base/containers/vec.h"

typedef struct {
    double start_s, end_s, joules;
} Step;

typedef VEC(Step) Steps; // in order; there may be gaps between them

typedef struct {
    Steps steps;
    double poll_s; // between looks at a counter whose moves were seen up to that late; otherwise 0
    double blur_s; // each reading is known to be a mean over this long; or 0
} Trace;

// A counter that stood still had only not moved yet, so that time joins its next step.
void trace_add(Trace *trace, Step step, bool is_counter);
// The usual length of a step.
double trace_period(const Trace *trace);
// Puts the moves of a counter that keeps a steady beat, slower than the looks at it, back on that beat.
// Returns whether it is such a counter.
bool trace_steady(Trace *trace);
// Joins neighbouring steps until each lasts that long.
Steps trace_join(const Trace *trace, double least_s);
// Takes that share of what `part` measured out of each step of `whole`.
void trace_subtract(Trace *whole, const Trace *part, double share);
