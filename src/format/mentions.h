// Edges between tasks that are named before they are declared. A zeroed Mentions is empty.
#pragma once

#include "format/reading.h"

// A task's index, or a name that was not yet a task's.
typedef uint32_t Mention;

typedef struct {
    Names names;
    Indices lines; // where each name first stood
    Indices tasks; // what each name has turned out to be, or NO_INDEX
    Pairs edges;   // (child, parent)
} Mentions;

Mention mentions_add(Mentions *mentions, const Workflow *workflow, const char *name, uint32_t line);
void mentions_add_edge(Mentions *mentions, WorkflowBuilder *builder, Mention parent, Mention child);
// Lets `name` stand for the task, unless it is some task's own name.
void mentions_alias(Mentions *mentions, const char *name, uint32_t task);
// Once every task is declared: adds the edges, and notes each name that is no task's.
void mentions_settle(Mentions *mentions, Reading *reading);
// After that, the task or NO_INDEX.
uint32_t mentions_task(const Mentions *mentions, Mention mention);
void mentions_free(Mentions *mentions);
