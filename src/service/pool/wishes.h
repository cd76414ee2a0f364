// Which nodes meet the requirements that tasks bring with them. The controller knows nothing of those, so a
// task must not be kept to a node that it refuses, nor lose the only ones that it takes.
#pragma once

#include "batch/batch.h"
#include "model/pool/cluster.h"
#include "model/workflow/workflow.h"

// Zeroed but for the first three, which are borrowed.
typedef struct {
    const BatchSystem *system;
    const Cluster *cluster;
    const BatchSurvey *survey; // of every node
    Names requirements;
    VEC(bool *) takes; // for each of those, by node; NULL if it takes every node that is up
} Wishes;

// Marks the nodes that tasks need whose requirements are new, and are not met by every node.
void wishes_add(Wishes *wishes, const Workflow *workflow, bool *is_needed);
bool wishes_allow(const Wishes *wishes, const Task *task, uint32_t node);
void wishes_free(Wishes *wishes);
