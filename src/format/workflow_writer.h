// Writes a workflow in another format, a task at a time. Joins are written as the edges that they stand for.
#pragma once

#include <stdio.h>

#include "model/summary.h"
#include "model/workflow/workflow.h"

// The attempt whose time the workflow has as the task's runtime.
typedef struct {
    bool has_run;
    uint32_t node; // or NO_INDEX
    int64_t start_us;
    Usage usage;
    double energy_j;
} TaskExecution;

typedef struct {
    const Summary *summary;
    const Node *nodes;
    uint32_t node_count;
    const TaskExecution *tasks; // one for each of the workflow's
} RunExecution;

// WfFormat 1.5. What the format has no key for goes under "wattflow", which other tools pass over.
void wfformat_write(const Workflow *workflow, FILE *file);
// The same, with when and where each task ran, and what it used.
void wfformat_write_run(const Workflow *workflow, const RunExecution *run, FILE *file);
// Graphviz's dot language, with a colour for each kind of task.
void dot_write(const Workflow *workflow, FILE *file);
