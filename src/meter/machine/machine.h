// The meters of this machine that need only libc, so that the task wrapper has them too.
#pragma once

#include "meter/meter.h"

// Each gives NULL, and says why, if there is nothing that it can read. The error's kind is ERROR_INPUT if the
// hardware is there and the user can do something about it.
typedef Meter *MeterFinder(Error *error);
MeterFinder powercap_find, perf_find, msr_find, hwmon_find, cray_find, battery_find;

typedef struct {
    const char *kind; // NULL ends the list
    const char *title;
    MeterFinder *find;
    bool reads_rapl; // only the first of these that works is used
} MachineMeter;

extern const MachineMeter machine_meters[];

// Appends those that work. `hint` gets the first thing that the user could fix, and is otherwise left alone.
void machine_find_meters(Meters *meters, Error *hint);
