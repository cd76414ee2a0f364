// Makes an imported run fit to be simulated again, with all that its batch system added to the tasks' own
// time. docs/reference/importing.md describes the method.
#pragma once

#include "record/store.h"

// The kind of the tasks that stand for waits. They hold no core, and are not counted as tasks.
#define PAUSE_KIND "(pause)"

typedef struct {
    Workflow *workflow; // the caller's, as are the rest
    int32_t *turns;     // for each task, a priority that starts them in the log's order
    Text account;       // of what was learned and assumed, as lines
} Rerun;

// `logged` is the run's workflow with its runtimes, and `own` are the nodes that it ran on. `shares_nodes`
// goes with rerun_share_nodes().
int rerun_make(Rerun *rerun, StoredRun *run, const Workflow *logged, const Cluster *own, bool shares_nodes,
               Error *error);
// Makes the nodes draw only for the share that tasks reserve, as the import of a shared cluster counted it.
void rerun_share_nodes(Cluster *cluster);
