// Adds findings and actions to the step's decisions, and notes in the knowledge what was asked for.
#pragma once

#include "control/knowledge.h"

#define NO_TASK ((TaskRef){NO_INDEX, NO_INDEX})

typedef struct {
    Reason reason;
    double value;
    uint32_t finding; // or NO_INDEX
} Why;

// Returns the finding's number in this step.
uint32_t report_finding(Knowledge *knowledge, FindingKind kind, TaskRef ref, uint32_t node, double seen,
                        double expected);

void decide_run(Knowledge *knowledge, TaskRef ref, uint32_t node, Why why);
// The task that is next in line for a node, if any. Subflows before it are started, since they need none.
bool decide_next_task(Knowledge *knowledge, TaskRef *ref);
// Each of these returns false, and asks nothing, if the node's state or the power cap does not allow it now.
bool decide_switch_off(Knowledge *knowledge, uint32_t node, Why why);
bool decide_switch_on(Knowledge *knowledge, uint32_t node, Why why);
bool decide_step(Knowledge *knowledge, uint32_t node, uint32_t step, Why why);
void decide_avoid(Knowledge *knowledge, uint32_t node, Why why);

// Starts a workflow's final task once nothing else can run, and finishes those with nothing left.
void decide_endings(Knowledge *knowledge);
