// Writes a workflow in another format, a task at a time. Joins are written as the edges that they stand for.
#pragma once

#include <stdio.h>

#include "model/workflow.h"

// WfFormat 1.5. What the format has no key for goes under "wattflow", which other tools pass over.
void wfformat_write(const Workflow *workflow, FILE *file);
// Graphviz's dot language, with a colour for each kind of task.
void dot_write(const Workflow *workflow, FILE *file);
