// The engine that leaves the user's DAGMan in charge. DAGMan submits the jobs; a request of the controller
// opens a job's gate, for one node or for all.
#pragma once

#include "engine/batch/desk.h"
#include "engine/dagman/dagman.h"

typedef struct {
    DeskSetup desk;
    const Dagman *dagman; // borrowed; it is in the queue
    bool only_watches;    // no job is changed
    bool ignores_rescue;  // DAGMan was told to
    // A sub-DAG has started. This adds its workflow, or leaves it out if it cannot be read. Gets
    // `desk.context`.
    int (*on_subflow)(void *context, uint32_t workflow, uint32_t task, Error *error);
} SteeringSetup;

// What DAGMan made of it, which the controller can only guess.
typedef struct {
    bool has_ended, has_succeeded;
    uint32_t tasks, done, skipped, failed; // `done` includes the skipped
} DagVerdict;

// Cancelling ends the steering, and no job. Destroying the engine undoes its edits.
Engine *steering_create(const SteeringSetup *setup);
// From now on each job may run anywhere, and the engine only waits for DAGMan's end.
void steering_let_go(Engine *engine);
DagVerdict steering_verdict(const Engine *engine);
