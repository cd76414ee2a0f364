// The order of a workflow's tasks, or the cycle that prevents one.
#pragma once

#include "model/workflow/workflow.h"

// Sets `graph.order`, or notes a cycle among the problems.
void workflow_find_order(Workflow *workflow);
