// Splits what a metered node's tasks drew in each window among the attempts that ran in it: the processors'
// part by CPU time, and the GPUs' part by GPUs held. An attempt's CPU time is known only at its end, so a
// window waits until all that ran in it have ended.
#pragma once

#include "base/containers/vec.h"
#include "model/energy/ledger.h"

typedef struct {
    int64_t start_us, end_us;
    double cpu_j, gpu_j;
    double cpu_weight, gpu_weight;
} Pot;

typedef struct {
    SettledAttempt attempt;
    int64_t start_us, end_us;
    double cores, gpus; // in use, on average
} Claim;

// A zeroed Shares is empty.
typedef struct {
    VEC(Pot) pots;
    VEC(Claim) running, ended;
} Shares;

void shares_start(Shares *shares, uint32_t workflow, uint32_t task, const TaskNeeds *needs, int64_t time_us);
// `cpu_s` may be NAN, and then its cores count as busy.
void shares_end(Shares *shares, const SettledAttempt *attempt, int64_t time_us, double cpu_s);
// They take their shares up to that time, and are never settled.
void shares_abandon_running(Shares *shares, int64_t time_us);
// Appends the attempts whose joules are now final. Returns the joules of windows in which no attempt ran.
double shares_add_window(Shares *shares, Pot pot, SettledAttempts *settled);
void shares_free(Shares *shares);
