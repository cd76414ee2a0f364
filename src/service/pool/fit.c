#include "service/pool/fit.h"

#include "service/check/check.h"

bool fit_transfers_files(EngineChoice engine, const BatchSurvey *survey)
{
    if (engine.files != FILES_AS_POOL_SAYS)
        return engine.files == FILES_TRANSFERRED;
    for (size_t i = 0; i < survey->nodes.count; i++)
        if (!survey->nodes.items[i].shares_files)
            return engine.batch->check_transfers;
    return false;
}

void fit_check(Workflow *workflow, EngineChoice engine, const BatchSurvey *survey, const Cluster *job_view)
{
    check_workflow(workflow, job_view);
    if (!fit_transfers_files(engine, survey))
        return;
    if (engine.batch->check_transfers)
        engine.batch->check_transfers(workflow);
    else
        problems_add(&workflow->problems, PROBLEM_CANNOT_RUN, (Place){0}, "the engine %s transfers no files",
                     engine.batch->system->name);
}
