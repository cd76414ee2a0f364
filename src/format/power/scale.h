// What a heading, or a metric's name, says about the values under it.
#pragma once

#include <stdbool.h>

typedef enum {
    MEASURE_UNSTATED, // watts, unless the numbers only ever rise
    MEASURE_WATTS,
    MEASURE_JOULES,  // a counter, or the energy since the reading before
    MEASURE_COUNTER, // of joules
} Measure;

typedef struct {
    Measure measure;
    double factor; // gives watts or joules
} Scale;

#define SCALE_UNSTATED ((Scale){MEASURE_UNSTATED, 1})

// Unstated if it is no unit of power or energy.
Scale scale_of_unit(const char *unit);
// By the unit that the name ends in; else `stated`; else by its other words.
Scale scale_of_name(const char *name, Scale stated);
// Whether it names the power or the energy that was drawn.
bool names_power(const char *name);
// Whether it names a figure that meters give beside that, and that may look like it.
bool names_other_figure(const char *name);
