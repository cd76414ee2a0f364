// A workflow as read from its file: the graph, and all that it takes to run or simulate it.
#pragma once

#include "base/containers/names.h"
#include "model/workflow/graph.h"
#include "model/workflow/problems.h"

#define NO_STATUS INT32_MIN

typedef enum {
    PROGRAM_HERE,
    PROGRAM_COPIED,    // to a scratch folder, so it need not be executable where it lies
    PROGRAM_ELSEWHERE, // in a container or on a grid, or never run
} ProgramPlace;

// What DAGMan does around a node's job.
typedef struct {
    // The words for the node runner, which then starts instead of the command; NULL if none is needed.
    const char *steps;
    uint32_t step_count;
    uint32_t job_count;
    int32_t refusing_status; // the exit status that is not retried, or NO_STATUS
    int32_t aborting_status; // the one that ends the workflow, or NO_STATUS
    int32_t skip_status;     // the PRE script's that makes the node succeed at once, or NO_STATUS
    int32_t abort_result;    // the workflow's exit status then
    bool has_pre_script, has_post_script, always_runs_post;
    uint8_t program_place; // a ProgramPlace
    bool is_done;          // the file marks it so
    bool is_rescued;       // a rescue file marks it done
} NodeRules;

// What few tasks have. Paths are relative to `folder`, and that is relative to the working folder.
typedef struct {
    const char *folder;
    const char *stdin_path, *stdout_path, *stderr_path;
    const char *const *environment; // up to a NULL, or NULL: NAME=VALUE to add, or a bare NAME to inherit
    bool clean_environment;         // inherit nothing else
    const char *requirements;       // an HTCondor job's, or NULL
    const NodeRules *rules;         // or NULL
} TaskSetting;

typedef struct {
    // With `word_count` words: the program and its arguments, back to back, each ending in a NUL.
    // With none: a script for /bin/sh -c. NULL if the file gives no command.
    // For ROLE_SUBFLOW, one word: the workflow's file. With NULL it only takes its runtime, in a simulation.
    const char *command;
    const TaskSetting *setting; // NULL for the defaults
    uint32_t word_count;
    uint32_t source, line; // where it was declared: an index into Workflow.sources, and a line or 0
} Task;

// In a simulation, a task's time is multiplied by 1 + cost * (min(crowd, most) - seen), where the crowd is
// the sum of the weights of all running tasks.
typedef struct {
    float weight, cost, seen, most;
} Crowding;

typedef struct {
    const char *name;
    const char *format;
    const char *folder; // the working folder, which relative paths start from
    Graph graph;
    Task *tasks;
    Names task_names, kind_names, file_names, sources;
    Lists inputs, outputs; // indices into `file_names`
    double *file_bytes;    // as declared, NAN where not; NULL if the format has no sizes
    double *runtime_s;     // as recorded, NAN where not; NULL if the format has no runtimes
    float *loads;          // the cores that each task keeps busy; NULL if that is all that it reserves
    Crowding *crowding;    // for each task, or NULL
    bool is_abstract;      // its programs and files are logical names, which a planner must place
    Problems problems;
    Arena arena;
} Workflow;

void workflow_destroy(Workflow *workflow);

Place workflow_place(const Workflow *workflow, uint32_t task);
// The tasks that the user wrote: joins are left out.
uint32_t workflow_task_count(const Workflow *workflow);
// The pairs of such tasks in which one waits for the other, directly or through joins.
uint64_t workflow_edge_count(const Workflow *workflow);
// The size of `command`, with its last NUL; 0 if there is none.
size_t task_command_size(const Task *task);
// Its own, or rules that change nothing.
const NodeRules *task_rules(const Task *task);

typedef VEC(uint32_t) Indices;

// Zeroed before the first search, and used again for the next.
typedef struct {
    Indices found, joins;
    uint32_t *seen_by;
    uint32_t round, last;
} ParentSearch;

// Leaves in `search->found` the task's parents, with each join replaced by its own.
void workflow_real_parents(const Workflow *workflow, uint32_t task, ParentSearch *search);
// The same the other way, with a search of its own.
void workflow_real_children(const Workflow *workflow, uint32_t task, ParentSearch *search);
void parent_search_free(ParentSearch *search);
