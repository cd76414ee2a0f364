// Reads a workflow in any of its formats, told apart by content, plain or gzipped. Reading runs nothing.
#pragma once

#include "model/workflow/workflow.h"

// Fails unless the graph is sound. What would only stop a run is left in the workflow's problems.
// The working folder is the file's own, as an absolute path.
Workflow *workflow_read(const char *path, Error *error);
// Fails only if the file cannot be read to its end; the result may hold any problem, even a cycle.
Workflow *workflow_read_as_is(const char *path, Error *error);

enum {
    DEEPEST_SUBFLOW = 100
};
// Reads, as it is, the workflow that a task of ROLE_SUBFLOW stands for. It works in that task's folder.
Workflow *workflow_read_inner(const Workflow *outer, uint32_t task, Error *error);
