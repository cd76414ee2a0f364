// What a node drew over a short time, and the rule that shares it out. docs/reference/measuring.md states the
// rule.
#pragma once

#include "model/energy/ledger.h"

// Seconds of CPU time, or of cores held where CPU time is not known.
typedef struct CpuUse {
    double tasks_s, others_s, own_s;
} CpuUse;

typedef struct Measurement {
    int64_t start_us, end_us;
    CpuUse cpu;
    double joules;
    double modelled_j; // the part of `joules` that no meter saw
    double gpu_j;      // the part that GPUs' own meters add; 0 if one meter covers the whole node
    double gpu_tasks_j, gpu_others_j;
    bool is_partial; // the meters see parts of the node, such as its processors, and not its plug
} Measurement;

// What the model expects for that much CPU time.
double cpu_use_joules(const Node *node, CpuUse cpu, double seconds);
EnergyBasis measurement_basis(const Measurement *measurement);
// For a node that is on. The parts add up to the measurement.
Account measurement_share_out(const Measurement *measurement, const Node *node);
void account_add(Account *sum, const Account *part);
