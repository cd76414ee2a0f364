// A workflow as the jobs that it would run, for a simulation, which has no inner workflows or node scripts.
#pragma once

#include "base/text.h"
#include "model/workflow/workflow.h"

// Takes over the workflow, and returns one in which an inner workflow's tasks are NODE+TASK, a node's further
// jobs are NODE.1, NODE.2, ..., and a node that is marked as done is gone. What had to be assumed is added to
// `account`, a sentence a line.
Workflow *workflow_flatten(Workflow *workflow, Text *account, Error *error);
