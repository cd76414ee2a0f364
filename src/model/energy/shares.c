#include "model/energy/shares.h"

#include <string.h>

#define LEAST_CORES 1e-6 // a task that used no CPU time still gets a window that it had to itself

void shares_start(Shares *shares, uint32_t workflow, uint32_t task, const TaskNeeds *needs, int64_t time_us)
{
    vec_push(&shares->running,
             (Claim){{.workflow = workflow, .task = task}, time_us, NEVER_US, needs->cores, needs->gpus});
}

void shares_end(Shares *shares, const SettledAttempt *attempt, int64_t time_us, double cpu_s)
{
    for (size_t i = 0; i < shares->running.count; i++) {
        Claim claim = shares->running.items[i];
        if (claim.attempt.workflow != attempt->workflow || claim.attempt.task != attempt->task)
            continue;
        shares->running.items[i] = shares->running.items[--shares->running.count];
        claim.attempt = *attempt;
        claim.end_us = time_us;
        if (cpu_s >= 0 && time_us > claim.start_us)
            claim.cores = fmax(cpu_s / us_to_seconds(time_us - claim.start_us), LEAST_CORES);
        vec_push(&shares->ended, claim);
        return;
    }
}

void shares_abandon_running(Shares *shares, int64_t time_us)
{
    for (size_t i = 0; i < shares->running.count; i++) {
        shares->running.items[i].end_us = time_us + 1;
        vec_push(&shares->ended, shares->running.items[i]);
    }
    shares->running.count = 0;
}

// The first of `count` pots that ends after that time.
static size_t first_after(const Shares *shares, size_t count, int64_t time_us)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (shares->pots.items[middle].end_us <= time_us)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

// With `paying` false it adds the claim to the pots' weights, and then with true it takes its part of them.
static void visit_pots(Shares *shares, size_t count, Claim *claim, bool paying)
{
    for (size_t i = first_after(shares, count, claim->start_us);
         i < count && shares->pots.items[i].start_us < claim->end_us; i++) {
        Pot *pot = &shares->pots.items[i];
        double overlap = (double)((claim->end_us < pot->end_us ? claim->end_us : pot->end_us) -
                                  (claim->start_us > pot->start_us ? claim->start_us : pot->start_us));
        double cpu = overlap * claim->cores, gpu = overlap * claim->gpus;
        if (!paying) {
            pot->cpu_weight += cpu;
            pot->gpu_weight += gpu;
        } else if (pot->cpu_weight > 0) {
            // GPUs that no task declared were used by one all the same.
            claim->attempt.joules +=
                pot->cpu_j * cpu / pot->cpu_weight +
                pot->gpu_j * (pot->gpu_weight > 0 ? gpu / pot->gpu_weight : cpu / pot->cpu_weight);
        }
    }
}

double shares_add_window(Shares *shares, Pot pot, SettledAttempts *settled)
{
    vec_push(&shares->pots, pot);
    int64_t horizon_us = NEVER_US;
    for (size_t i = 0; i < shares->running.count; i++)
        horizon_us =
            shares->running.items[i].start_us < horizon_us ? shares->running.items[i].start_us : horizon_us;
    size_t count = first_after(shares, shares->pots.count, horizon_us), kept = 0;
    if (count == 0)
        return 0;
    for (size_t i = 0; i < shares->ended.count; i++)
        visit_pots(shares, count, &shares->ended.items[i], false);
    for (size_t i = 0; i < shares->ended.count; i++) {
        Claim *claim = &shares->ended.items[i];
        visit_pots(shares, count, claim, true);
        if (claim->end_us <= shares->pots.items[count - 1].end_us)
            vec_push(settled, claim->attempt);
        else
            shares->ended.items[kept++] = *claim;
    }
    shares->ended.count = kept;
    double unclaimed_j = 0;
    for (size_t i = 0; i < count; i++)
        unclaimed_j += shares->pots.items[i].cpu_weight > 0
                           ? 0
                           : shares->pots.items[i].cpu_j + shares->pots.items[i].gpu_j;
    shares->pots.count -= count;
    memmove(shares->pots.items, shares->pots.items + count, shares->pots.count * sizeof(Pot));
    return unclaimed_j;
}

void shares_free(Shares *shares)
{
    vec_free(&shares->pots);
    vec_free(&shares->running);
    vec_free(&shares->ended);
}
