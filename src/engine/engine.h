// The Execute step: one table of functions for each way of running tasks.
#pragma once

#include "base/error.h"
#include "model/loop/decision.h"
#include "model/loop/observation.h"
#include "model/workflow/workflow.h"

typedef struct Engine Engine;

enum {
    STREAM_WRAPPER = 3 // the task wrapper's report
};

// Gets what tasks print, before their end is observed. `stream` is 1, 2 or STREAM_WRAPPER.
typedef int OutputKeeper(void *context, uint32_t workflow, uint32_t task, int stream, const char *bytes,
                         size_t length, Error *error);

// A task whose job an earlier run may have left.
typedef struct {
    uint32_t workflow, task;
    int64_t since_unix_us; // an older job is an earlier attempt's
} JobClaim;

typedef VEC(JobClaim) JobClaims;

typedef struct {
    const char *name;
    // Workflows are numbered in the order that they are added, and outlive the engine.
    int (*add_workflow)(Engine *engine, const Workflow *workflow, Error *error);
    // Takes a step's requests without waiting for them. What comes of each is observed later. Every
    // success that `wait` has told is on record by then.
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

    // The rest are for engines whose nodes and jobs outlive wattflow, and may be NULL.
    // What others have seen of the nodes.
    void (*hear)(Engine *engine, const Observation *observation);
    // Each observation, as the controller got it.
    void (*follow)(Engine *engine, const Observation *observation);
    // Whether it has lost touch with its queue, and so cannot say what runs where.
    bool (*is_cut_off)(const Engine *engine);
    // For how long jobs have been free to start, and none has run.
    int64_t (*starved_us)(const Engine *engine);
    // Takes over an earlier run's jobs for these tasks, before any workflow is added. It leaves in `claims`
    // those that were found running or done, which are observed unasked once their workflow is added, and
    // ends all other jobs.
    int (*reattach)(Engine *engine, JobClaims *claims, Error *error);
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
