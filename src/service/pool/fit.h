// Whether a workflow can run on a batch system's nodes, and how its files get there.
#pragma once

#include "engine/batch/engines.h"

typedef enum {
    FILES_AS_POOL_SAYS,
    FILES_SHARED,
    FILES_TRANSFERRED,
} FileSharing;

typedef struct {
    const BatchEngine *batch; // NULL for this machine
    FileSharing files;
} EngineChoice;

bool fit_transfers_files(EngineChoice engine, const BatchSurvey *survey);
// Adds to the workflow's problems. `job_view` is from census_job_view().
void fit_check(Workflow *workflow, EngineChoice engine, const BatchSurvey *survey, const Cluster *job_view);
