// What a column of a stream holds, going by its name.
#pragma once

#include "meter/kinds.h"

// The microseconds in a value of 1 if it is the time, else 0.
double heading_clock_us(const char *heading);
// What a value of 1 is: the unit that the heading ends in, or else `usual`. The scale is 0 for volts, amps
// and the like, and for energy among watts or watts among energy, which must not be added to the rest.
MeterUnit heading_unit(const char *heading, MeterUnit usual);
