// What runs where, and each node's state, as of the last observation that it was shown.
#pragma once

#include "model/loop/schedule.h"
#include "report/view.h"

typedef struct {
    NodeState state;
    int64_t since_us; // of that state, or of the end of its last task if that came later
    uint32_t tasks, busy_cores;
} PresentNode;

typedef struct {
    int64_t start_us;
    uint32_t node;
    bool is_running;
} PresentTask;

// A zeroed Present is the start of a run.
typedef struct {
    VEC(PresentNode) nodes;
    VEC(PresentTask) tasks;
    Schedule rests; // each ended stretch in which a node ran no task, with the NodeState as its `code`
    bool keeps_rests;
} Present;

// Call it before the first observation, and whenever the view has grown.
void present_fit(Present *present, const RunView *view);
void present_observe(Present *present, const RunView *view, const Observation *seen);
// Appends the attempts under way, as ending at `now_us`, and ends every node's rest then.
void present_close(Present *present, int64_t now_us, ViewAttempts *unfinished);
void present_free(Present *present);
