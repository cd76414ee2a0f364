#include "engine/batch/engines.h"

#include <string.h>

#include "batch/slurm.h"

static const BatchEngine *const engines[] = {&engine_htcondor, &engine_slurm};

const BatchEngine *batch_engine_implied(void)
{
    const char *nodes = getenv("SLURM_JOB_NUM_NODES");
    bool is_in_step = getenv("SLURM_STEP_ID");
    return slurm_allocation() && !is_in_step && nodes && strtoul(nodes, NULL, 10) > 1 ? &engine_slurm_steps
                                                                                      : NULL;
}

const BatchEngine *batch_engine_find(const char *name, Error *error)
{
    if (strcasecmp(name, "sbatch") == 0)
        return &engine_slurm;
    if (strcasecmp(name, engine_slurm.system->name) == 0 && slurm_allocation())
        return &engine_slurm_steps;
    for (size_t i = 0; i < COUNT_OF(engines); i++)
        if (strcasecmp(engines[i]->system->name, name) == 0)
            return engines[i];
    Text known = {0};
    for (size_t i = 0; i < COUNT_OF(engines); i++)
        text_add_format(&known, ", %s", engines[i]->system->name);
    error_set(error, ERROR_INPUT, "unknown engine '%s'; the engines are local%s", name, text_string(&known));
    vec_free(&known);
    return NULL;
}
