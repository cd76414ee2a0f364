// What the faults do to one attempt at a task.
#include <fnmatch.h>

#include "base/random.h"
#include "engine/sim/faults.h"

static bool matches(const char *pattern, const char *name)
{
    return !pattern || fnmatch(pattern, name, 0) == 0;
}

static void apply(const Fault *fault, const Trial *trial, Random *random, Fate *fate)
{
    if (fault->kind == FAULT_RUNTIMES || fault->kind == FAULT_STRAGGLER) {
        fate->factor *= fault->amount * exp(fault->noise * random_normal(random));
        return;
    }
    if (fault->kind == FAULT_OUT_OF_MEMORY) {
        fate->peak_memory_bytes = fmin(fault->amount, trial->memory_bytes);
        if (fault->amount <= trial->memory_bytes)
            return;
    }
    fate->outcome = fault->kind == FAULT_TASK_FAILS ? OUTCOME_FAILED : OUTCOME_OUT_OF_MEMORY;
    fate->factor *= random_unit(random);
}

Fate faults_decide(const Faults *faults, const Trial *trial)
{
    Fate fate = {1, OUTCOME_SUCCEEDED, NAN};
    for (size_t i = 0; i < faults->of_tasks.count; i++) {
        const Fault *fault = &faults->of_tasks.items[i];
        // A task keeps its true runtime and its need of memory. The rest is luck, drawn for each attempt.
        bool lasting = fault->kind == FAULT_RUNTIMES || fault->kind == FAULT_OUT_OF_MEMORY;
        uint64_t draw[] = {i, trial->task, lasting ? 0 : trial->number};
        Random random = random_stream(faults->seed, hash_bytes(0, draw, sizeof draw));
        if (random_unit(&random) < fault->chance && trial->start_us >= fault->from_us &&
            trial->start_us < fault->until_us && matches(fault->task_kind, trial->kind) &&
            matches(fault->node_names, trial->node))
            apply(fault, trial, &random, &fate);
    }
    return fate;
}
