// Reads a workflow in any of its formats, told apart by content, plain or gzipped. Reading runs nothing.
#pragma once

#include "model/workflow.h"

// Fails unless the graph is sound. What would only stop a run is left in the workflow's problems.
// The working folder is the file's own, as an absolute path.
Workflow *workflow_read(const char *path, Error *error);
// Fails only if the file cannot be read to its end; the result may hold any problem, even a cycle.
Workflow *workflow_read_as_is(const char *path, Error *error);
