// The energy of commands on this machine.
#pragma once

#include "model/comparison.h"
#include "model/settings.h"
#include "model/summary.h"

typedef struct {
    const char *cluster_path;  // or NULL
    char *const *argv;         // a command, or NULL
    VEC(const char *) scripts; // more commands, for /bin/sh
    uint32_t repeats, warmups;
    const char *lever; // to tune; or NULL
    double slowdown, work;
    const char *work_unit;
} MeasureRequest;

typedef struct {
    Summary summary;
    Comparison comparison;
    ComponentTotals components; // over all the runs
    int exit_status;
    Error hint;   // how to get a meter, if its kind is set
    Error mishap; // what went wrong without spoiling the figures, if its kind is set
    Arena arena;
} Measured;

// A command that fails ends the series, and still returns 0. Release the result in either case.
int measure(const MeasureRequest *request, Measured *measured, Error *error);
void measured_free(Measured *measured);
