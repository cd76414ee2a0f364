// Puts a Workflow together from tasks, edges and files that come in any order.
#pragma once

#include "model/workflow/workflow.h"

enum {
    MOST_TASKS = 10000000,
    MOST_LINKS = 100000000, // edges, inputs or outputs
};

typedef struct {
    uint32_t list, item;
} Pair;
typedef VEC(Pair) Pairs;
typedef VEC(double) Numbers;

typedef struct {
    // Callers use its names, arena and problems, and fill `tasks[task]` and `graph.needs[task]`, which move
    // whenever a task is added. The rest is complete only after builder_finish.
    Workflow *workflow;
    size_t task_capacity, command_bytes;
    Pairs edges, inputs, outputs; // (child, parent), (task, file), (task, file)
    Numbers runtime_s, file_bytes;
    Indices throttle_limits;
    bool past_limit; // a problem says which; what is added from then on may be dropped
} WorkflowBuilder;

// The texts are copied.
void builder_begin(WorkflowBuilder *builder, const char *name, const char *format, const char *folder);
// Notes a cycle among the workflow's problems, and leaves `graph.order` NULL then. The caller owns the
// result.
Workflow *builder_finish(WorkflowBuilder *builder);
// Releases everything, the workflow too.
void builder_abandon(WorkflowBuilder *builder);

// The number of a file that tasks are declared in.
uint32_t builder_source(WorkflowBuilder *builder, const char *path);
// Tasks are numbered in order. A new one needs one core, and has no command; unless a kind is set, its
// name is its kind. If the name is taken, this notes the problem and returns NO_INDEX.
uint32_t builder_add_task(WorkflowBuilder *builder, const char *name, uint32_t source, uint32_t line);
// A join under a name of its own; NO_INDEX past the limit.
uint32_t builder_add_join(WorkflowBuilder *builder, uint32_t source, uint32_t line);
void builder_set_kind(WorkflowBuilder *builder, uint32_t task, const char *kind);
// Copies `size` bytes, the last NUL included.
void builder_set_command(WorkflowBuilder *builder, uint32_t task, const char *command, size_t size,
                         uint32_t word_count);
void builder_set_runtime(WorkflowBuilder *builder, uint32_t task, double seconds);
// The number to put in TaskNeeds.throttle.
uint32_t builder_add_throttle(WorkflowBuilder *builder, uint32_t limit);

// An edge, input or output may be given more than once.
void builder_add_edge(WorkflowBuilder *builder, uint32_t parent, uint32_t child);
// Every parent comes before every child. Many to many go through a join, so that memory grows with their sum.
void builder_add_edges(WorkflowBuilder *builder, const Indices *parents, const Indices *children);

uint32_t builder_file(WorkflowBuilder *builder, const char *name);
void builder_set_file_bytes(WorkflowBuilder *builder, uint32_t file, double bytes);
void builder_add_input(WorkflowBuilder *builder, uint32_t task, uint32_t file);
void builder_add_output(WorkflowBuilder *builder, uint32_t task, uint32_t file);

typedef enum {
    LINK_SOLE_WRITERS = 0,
    LINK_SHARED_WRITERS = 1, // also where several tasks write the file
    LINK_SELF = 2,           // a task that reads its own output is a cycle
} FileLinking;
// Puts the writer of each file before its readers.
void builder_link_files(WorkflowBuilder *builder, FileLinking linking);
