// What each of several workflows pays. As in the ledger, those that are there together share the pool's
// energy as they do its tasks' energy.
#pragma once

#include "control/knowledge.h"

// One workflow's part of a schedule.
typedef struct {
    double from_s, end_s;
    double joules; // that its tasks add
} Part;

// By the power model, so far.
double attempt_joules(const Knowledge *knowledge, const Attempt *attempt);
// Brings each flow's `spent_j` up to date.
void bills_update(Knowledge *knowledge);
// The same, and for good, once the pool has spent that much. It comes before a workflow arrives or leaves.
void bills_settle(Knowledge *knowledge, double spent_j);
// What one part pays of a draw that goes on throughout, if each spreads its tasks evenly over its time.
double part_of_steady_draw(const Part *parts, uint32_t count, uint32_t index, double watts);
