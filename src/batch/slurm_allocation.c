// The allocation that this process runs in, as a pool of its own: no one else has its cores, and its nodes
// are Slurm's to switch.
#include <string.h>

#include "base/text.h"
#include "batch/slurm.h"

const char *slurm_allocation(void)
{
    const char *id = getenv("SLURM_JOB_ID");
    return id && *id && !id[strspn(id, "0123456789")] ? id : NULL;
}

// In a list such as 0-3,8.
static uint32_t count_cores(const char *ids)
{
    uint32_t count = 0;
    for (char *end; *ids; ids = end + (*end != '\0')) {
        unsigned long first = strtoul(ids, &end, 10), last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        count += (uint32_t)(last - first + 1);
    }
    return count;
}

static void add_share(BatchSurvey *survey, SlurmNodes *all, const char *line)
{
    Names names = {0};
    slurm_expand(slurm_value(line, "Nodes", &all->arena), &names);
    uint32_t cores = count_cores(slurm_value(line, "CPU_IDs", &all->arena)),
             memory_mib = (uint32_t)strtoul(slurm_value(line, "Mem", &all->arena), NULL, 10),
             gpus = slurm_count_gpus(slurm_value(line, "GRES", &all->arena));
    for (size_t i = 0; i < all->list.count; i++) {
        BatchNode node = all->list.items[i].node;
        if (names_find(&names, node.name) == NO_INDEX)
            continue;
        node.cores = node.widest_cores = cores;
        node.memory_mib = node.widest_memory_mib = memory_mib ? memory_mib : node.memory_mib;
        node.gpus = gpus;
        node.other_cores = 0;
        vec_push(&survey->nodes, node);
    }
    names_free(&names);
}

// Its one manager is the node that runs the batch script.
static int survey_allocation(const char *user, BatchSurvey *survey, Error *error)
{
    (void)user;
    Text job = {0};
    SlurmNodes all = {0};
    *survey = (BatchSurvey){0};
    int result = slurm_run(&job, error, "scontrol", "--details", "show", "job", slurm_allocation());
    if (result == 0 && strcmp(slurm_value(job.items, "JobState", &all.arena), "RUNNING") != 0)
        result = error_set(error, ERROR_INPUT, "SLURM_JOB_ID names job %s, which is not running",
                           slurm_allocation());
    arena_free(&all.arena);
    if (result == 0)
        result = slurm_read_nodes(NULL, &all, error);
    if (result == 0)
        vec_push(&survey->managers, slurm_value(job.items, "BatchHost", &all.arena));
    for (char *rest = job.items, *line; result == 0 && (line = strsep(&rest, "\n"));)
        if (text_starts_with(line + strspn(line, " "), "Nodes="))
            add_share(survey, &all, line);
    survey->arena = all.arena;
    vec_free(&all.list);
    vec_free(&job);
    return result;
}

static int may_close(const char *node, Error *error)
{
    return error_set(error, ERROR_FAILED, "%s is part of an allocation", node);
}

const BatchSystem batch_slurm_allocation = {
    .name = "slurm",
    .tool = "srun",
    .survey = survey_allocation,
    .may_close = may_close,
    .knock = slurm_knock,
};
