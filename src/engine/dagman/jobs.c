// The list of DAGMan's jobs.
#include "engine/dagman/helm.h"

static uint32_t scope_of(uint32_t workflow, uint64_t id)
{
    return id > UINT32_MAX ? workflow : NO_INDEX;
}

static void note_move(Helm *helm, const DagJob *job, uint32_t from, uint32_t to)
{
    finder_move(&helm->jobs_by_id, scope_of(job->workflow, job->id), job->id, from, to);
    finder_move(&helm->jobs_by_task, job->workflow, job->task, from, to);
}

DagJob *helm_add_job(Helm *helm, DagJob job)
{
    uint32_t earlier = finder_get(&helm->jobs_by_task, job.workflow, job.task);
    finder_move(&helm->jobs_by_task, job.workflow, job.task, earlier, NO_INDEX);
    note_move(helm, &job, NO_INDEX, (uint32_t)helm->jobs.count);
    vec_push(&helm->jobs, job);
    return &helm->jobs.items[helm->jobs.count - 1];
}

void helm_drop_job(Helm *helm, DagJob *job)
{
    uint32_t place = (uint32_t)(job - helm->jobs.items), last = (uint32_t)--helm->jobs.count;
    free(job->requirements);
    note_move(helm, job, place, NO_INDEX);
    *job = helm->jobs.items[last];
    note_move(helm, job, last, place);
}

void helm_free_jobs(Helm *helm)
{
    for (size_t i = 0; i < helm->jobs.count; i++)
        free(helm->jobs.items[i].requirements);
    vec_free(&helm->jobs);
    finder_free(&helm->jobs_by_task);
    finder_free(&helm->jobs_by_id);
}

static DagJob *job_at(const Helm *helm, uint32_t place)
{
    return place == NO_INDEX ? NULL : &helm->jobs.items[place];
}

DagJob *helm_find_job(Helm *helm, uint32_t workflow, uint64_t id)
{
    return job_at(helm, finder_get(&helm->jobs_by_id, scope_of(workflow, id), id));
}

DagJob *helm_latest_job(Helm *helm, uint32_t workflow, uint32_t task)
{
    return job_at(helm, finder_get(&helm->jobs_by_task, workflow, task));
}
