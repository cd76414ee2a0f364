// Puts a workload on nodes through an engine, under the task wrapper, and finds what each draws.
#pragma once

#include "engine/engine.h"
#include "meter/monitor.h"
#include "model/calibration.h"

typedef struct {
    Engine *engine;
    const Cluster *cluster;
    Monitor *monitor;   // for the meters that the settings name; the wrapper reads those that it finds
    const char *folder; // that the nodes can write their reports to
    double seconds;     // of each workload
    bool even_if_busy;
    Arena *arena;
    VEC(Workflow *) workflows; // release them with loads_free(), once the engine is gone
} Loads;

// Runs the last point of each calibration on its node, all at once, and fills in its watts and work. It fails
// if a node has no reading or is busy with other work, and on a signal.
int loads_run(Loads *loads, Calibration *calibrations, size_t count, Error *error);
void loads_free(Loads *loads);
