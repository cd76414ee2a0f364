// What a task asks of Slurm, from the workflow and from the settings' `slurm`.
#pragma once

#include "batch/batch.h"
#include "model/settings.h"
#include "model/workflow/workflow.h"

// NULL and 0 leave the choice to Slurm.
typedef struct {
    const char *partition, *account, *qos, *constraint;
    const char *time_limit; // as sbatch takes it
    double time_limit_s;    // counts if that is NULL
    uint32_t cores, gpus, memory_mib;
} SlurmRequest;

// `slurm` may be NULL, and has passed slurm_narrow(). The texts are borrowed.
SlurmRequest slurm_request(const Yaml *slurm, const Workflow *workflow, uint32_t task);
// The most jobs or steps that a run has with Slurm at once.
uint32_t slurm_most_jobs(const Yaml *slurm);

// Two forms of BatchEngine.narrow: to the partitions that the workflow uses, and to the allocation.
int slurm_narrow(Settings *settings, const Workflow *workflow, BatchSurvey *survey, Error *error);
int slurm_narrow_to_allocation(Settings *settings, const Workflow *workflow, BatchSurvey *survey,
                               Error *error);
