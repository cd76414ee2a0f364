// What a controller may know of a workflow before it runs: its shape and each task's needs.
#pragma once

#include <stdbool.h>

#include "base/index.h"

// Lists of indices, one for each task, stored back to back.
typedef struct {
    uint32_t *start; // list i is items[start[i]] up to items[start[i + 1]]
    uint32_t *items;
} Lists;

typedef enum {
    ROLE_WORK,    // runs on a node
    ROLE_JOIN,    // runs nothing, and ends as soon as it is ready; no engine sees it
    ROLE_SUBFLOW, // stands for a workflow that is read once it is ready; holds no core
} TaskRole;

typedef struct {
    uint32_t kind;
    uint32_t memory_mib; // 0 if not stated
    int32_t priority;    // the user's; higher goes first
    uint32_t throttle;   // index into Graph.throttle_limits, or NO_INDEX
    uint16_t cores;      // at least 1 for ROLE_WORK
    uint16_t gpus;
    uint16_t retries;
    uint8_t role;  // a TaskRole
    bool is_final; // starts once nothing else can, even after a failure, and its result is the workflow's
} TaskNeeds;

typedef struct {
    uint32_t task_count; // joins included
    TaskNeeds *needs;
    Lists parents, children; // each list ascends and has no repeats
    uint32_t *order;         // every task after its parents; NULL if there is a cycle
    uint32_t kind_count;
    const char *const *kind_names;
    uint32_t throttle_count;
    uint32_t *throttle_limits; // the most tasks of each group that may run at once
} Graph;

static inline uint32_t lists_length(const Lists *lists, uint32_t list)
{
    return lists->start[list + 1] - lists->start[list];
}
