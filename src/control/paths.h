// Works out, from the believed runtimes, the longest path after each task and the shape of the work.
#pragma once

#include "control/knowledge.h"

enum {
    STAGE_COUNT = 128
};

// A band of the graph's depth. The work is in core-seconds on the fastest group.
typedef struct Stage {
    double work_s;
    double path_s; // the longest path that starts in this stage
    double tasks;
    double running_s; // the part of the work that has its cores already
} Stage;

typedef struct {
    Stage whole[STAGE_COUNT];       // every task of the workflows that are here
    Stage left[STAGE_COUNT];        // those that have not ended
    double kind_work_s[MOST_KINDS]; // that is left
    Resources largest;              // of each resource, the most that a task left needs
    uint32_t task_count;            // joins included
    size_t edge_count;
    double untimed_share;  // of the work, done or not, that is only a guess
    TaskRef head;          // where the longest path that is left starts
    double path_s, work_s; // that are left
} Shape;

// The nodes that have more of a resource than the mean. A task that needs as much can run on no other.
typedef struct {
    double mean, supply; // the supply is what those nodes have together
    double taken_s;      // that such tasks, of those swept so far, would take with all of it in use
} Scarcity;

typedef struct {
    uint32_t staged;          // workflows whose tasks have their stage
    uint32_t workflow, place; // how far the sweep has got
    Scarcity gpus, cores, memory;
    Shape shape, next; // the last one that was finished, and the one in progress
} Paths;

// Fits the runtimes, and begins a sweep over the graphs.
void paths_begin(Paths *paths, Knowledge *knowledge);
// Goes on for at most that many tasks. Returns true once the sweep is over and the queue is in order.
bool paths_advance(Paths *paths, Knowledge *knowledge, size_t tasks);
