// The user's own DAGMan, as a job in the queue: finding it, and starting it with the gate.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

// Release its arena, even after a failure.
typedef struct {
    const char *path;   // of the DAG, absolute
    const char *folder; // that holds it
    const char *owner;
    const char *log_path; // of DAGMan's own job
    uint32_t cluster;     // 0 if it is not in the queue
    bool is_planned;      // by Pegasus, which has written DAGMan's submit file itself
    bool was_running;     // before wattflow came
    Arena arena;
} Dagman;

// `path` is a DAG, or a Pegasus submit folder.
int dagman_locate(Dagman *dagman, const char *path, Error *error);
// Looks in the queue for one that is working on that DAG.
int dagman_find(Dagman *dagman, Error *error);
// With `is_gated`, every job that it submits waits briefly to be steered. `options`, up to a NULL, are for
// condor_submit_dag.
int dagman_launch(Dagman *dagman, bool is_gated, bool is_afresh, char *const *options, Error *error);
// Where the DAGMan with that job number logs the jobs of the DAG at `path`; to release with free().
char *dagman_node_log(const char *path, uint32_t cluster, const char *owner);
