// Which stored runs a workflow can learn from. A small index names the latest few, so the cost of learning
// does not grow with the number of runs. It is only a hint: nothing fails for want of it.
#pragma once

#include "record/store.h"

// Notes that a real run has timed some of the workflow's tasks.
void learned_note(const Workflow *workflow, const Cluster *cluster, const char *run_id);
// From the latest runs in the same folder, else from those of the same commands elsewhere. The speeds of
// nodes also come from the latest runs of any workflow on these types of node.
Priors learned_priors(const Workflow *workflow, const Cluster *cluster);
