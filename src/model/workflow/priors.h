// What earlier runs teach about a workflow and its nodes, before the first task starts.
#pragma once

#include "model/pool/cluster.h"
#include "model/workflow/workflow.h"

// One successful attempt of an earlier run, of this workflow or another.
typedef struct {
    const char *task; // NULL if it belongs to another workflow
    const char *kind;
    const char *node_type; // NULL if `seconds` is the work itself: at speed 1, with no overhead
    double seconds;
    uint32_t workflow; // its number in a stored run
} Timing;

// Seconds are work at speed 1. NAN stands for "nothing known", and a NULL array for all NAN.
typedef struct {
    double *task_s;     // for each task, from that very task
    double *kind_s;     // for each kind, the geometric mean of its tasks
    double *type_speed; // for each type of node whose speed the settings do not state
} Priors;

// Timings come oldest first, and the newest of a task counts most.
Priors priors_learn(const Workflow *workflow, const Cluster *cluster, const Timing *timings, size_t count);
void priors_free(Priors *priors);
