// The energy of commands on this machine.
#pragma once

#include "model/energy/comparison.h"
#include "model/settings.h"
#include "model/summary.h"
#include "profiler/watcher.h"

typedef struct {
    const char *verb;
    const char *cluster_path;  // or NULL
    char *const *argv;         // a command, or NULL
    VEC(const char *) scripts; // more commands, for /bin/sh
    uint32_t repeats, warmups;
    const char *lever; // to tune; or NULL
    double slowdown, work;
    const char *work_unit;
    VEC(const char *) sweeps;  // each NAME=A,B,C
    const WatchOptions *watch; // to profile each run; or NULL
    // For a task among others: a profile of its share goes there, and no settings or record are touched. Or
    // NULL.
    const char *task_folder;
} MeasureRequest;

typedef struct {
    Summary summary;
    Comparison comparison;
    ComponentTotals components; // over all the runs
    Profile profile;            // the same
    int exit_status;
    int signal;   // that ended the last command, or 0
    Error hint;   // how to get a meter, if its kind is set
    Error mishap; // what went wrong without spoiling the figures, if its kind is set
    Arena arena;
} Measured;

// A command that fails ends the series, and still returns 0. Release the result in either case.
int measure(const MeasureRequest *request, Measured *measured, Error *error);
void measured_free(Measured *measured);
