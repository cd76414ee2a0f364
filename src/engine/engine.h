// The Execute step: one table of functions for each way of running tasks.
#pragma once

#include "base/error.h"
#include "model/decision.h"
#include "model/observation.h"
#include "model/workflow.h"

typedef struct Engine Engine;

typedef struct {
    const char *name;
    // Workflows are numbered in the order that they are added, and outlive the engine.
    int (*add_workflow)(Engine *engine, const Workflow *workflow, Error *error);
    // Takes a step's requests without waiting for them. What comes of each is observed later.
    int (*act)(Engine *engine, const Action *actions, size_t count, Error *error);
    // Waits until something happens or until `until_us`, appends what was seen in order, and tells the time.
    // It fails if `until_us` is NEVER_US and nothing can happen any more.
    int (*wait)(Engine *engine, int64_t until_us, Observations *seen, int64_t *now_us, Error *error);
    void (*destroy)(Engine *engine);
    // Ends every attempt under way, each of which is then observed to end. A second call leaves them no time
    // to tidy up. May be NULL.
    void (*cancel)(Engine *engine);
    // The same, for the attempts of one workflow. May be NULL.
    void (*cancel_workflow)(Engine *engine, uint32_t workflow);
} EngineOps;

// The first member of each engine's own state.
struct Engine {
    const EngineOps *ops;
    EngineTraits traits;
    // Set by the engine's user for an engine that runs commands: what to start for the attempt that was asked
    // for, valid until the next call. It is the workflow's own task, or the node runner around it.
    const Task *(*task_to_start)(void *context, uint32_t workflow, uint32_t task);
    void *context;
};
