// What engines and meters tell the controller. Only an observation says that something happened.
// Records store these numbers, so new kinds and outcomes go at the end.
#pragma once

#include "base/containers/vec.h"
#include "base/index.h"
#include "base/microseconds.h"

typedef enum {
    OBSERVED_TASK_SKIPPED,  // an earlier run did it; comes before the task would be started
    OBSERVED_TASK_INPUTS,   // all its inputs now exist, and total `usage.read_bytes`; optional
    OBSERVED_TASK_QUEUED,   // the batch system took the request; optional
    OBSERVED_TASK_STARTED,  // on `node`, which may not be the one asked for; NO_INDEX for a subflow
    OBSERVED_TASK_PROGRESS, // `usage` so far; optional
    OBSERVED_TASK_ENDED,    // with `code` an Outcome, `exit_status` and `usage`; it may never have started
    OBSERVED_NODE_STATE,    // `node` is now in the NodeState `code`. Nodes begin as NODE_ON
    OBSERVED_NODE_STEP,     // `node` now runs at frequency step `code`
    OBSERVED_NODE_SAMPLE,   // `sample` of `node`
    OBSERVED_STOP,          // the user asked to stop: start nothing more
} ObservationKind;

typedef enum {
    OUTCOME_SUCCEEDED,
    OUTCOME_FAILED,
    OUTCOME_OUT_OF_MEMORY,
    OUTCOME_LOST,      // its node died or it was evicted, which uses up no retry
    OUTCOME_CANCELLED, // ended by a stop or an abort
    OUTCOME_REFUSED,   // failed in a way that the workflow says not to retry
    OUTCOME_ABORTED,   // the workflow says to stop on this result; the engine cancels its other tasks
} Outcome;

// NAN stands for "not known", here and in NodeSample.
typedef struct {
    double cpu_s, peak_memory_bytes, read_bytes, written_bytes;
} Usage;

typedef struct {
    double watts;       // measured, as the mean since the node's last sample
    double other_cores; // in use by other users from now on
    double free_memory_bytes;
    double network_bytes_s;
} NodeSample;

typedef struct {
    int64_t time_us;
    uint16_t kind; // an ObservationKind
    uint16_t code;
    int32_t exit_status; // minus the signal, if one ended it
    uint32_t workflow, task, node;
    union {
        Usage usage;
        NodeSample sample;
    };
} Observation;

typedef VEC(Observation) Observations;
