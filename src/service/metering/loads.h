// Puts a workload on nodes through an engine, under the task wrapper, and finds what each draws.
#pragma once

#include "base/text.h"
#include "batch/batch.h"
#include "engine/engine.h"
#include "meter/monitor.h"
#include "model/energy/calibration.h"

// One node's workload.
typedef struct {
    Calibration *calibration;
    LoadPoint *point;
    int64_t start_us, end_us; // on the steady clock
    Text printed;
} Load;

typedef struct {
    Engine *engine;
    const Cluster *cluster;
    const BatchSurvey *survey; // of the engine's pool; NULL on this machine
    Monitor *monitor;          // for the meters that the settings name; the wrapper reads those that it finds
    const char *folder;        // where tasks start, with the wrappers in it
    Names wrappers;
    double seconds; // of each workload
    bool even_if_busy;
    Arena *arena;
    VEC(Load) running;
    VEC(Workflow *) workflows;
} Loads;

// The engine's `on_output`, with the Loads as its context.
OutputKeeper loads_keep_output;
// Runs that point of each calibration that has one, all at once, and fills in its watts and work. It fails if
// a node has no reading or is busy with other work, and on a signal.
int loads_run(Loads *loads, Calibration *calibrations, size_t count, size_t point, Error *error);
// Once the engine is gone.
void loads_free(Loads *loads);
