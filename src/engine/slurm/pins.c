// Slurm cannot prefer a node, only insist on it. So that a pin never puts a job behind someone else, it is
// set only on a node that no one else uses or waits for, and is lifted as soon as that changes.
#include <string.h>

#include "engine/slurm/jobs.h"

#define FRESH_US (SECOND_US / 2)    // for which a look at everyone's jobs holds
#define PATIENCE_US (2 * SECOND_US) // of a job that waits for a look
#define TURNOVER_US (4 * SECOND_US) // for Slurm to hand on the cores of a job that has ended
#define PIN_LIFE_US (10 * SECOND_US)
#define SHUNNING_US (30 * SECOND_US)

enum {
    ID,
    STATE,
    USER,
    PARTITIONS,
    NODES,
    REASON,
    NAME,
    FIELD_COUNT,
};

static const BatchNode *surveyed(const Slurm *slurm, uint32_t node)
{
    return batch_survey_find(slurm->roster.setup.survey, slurm->roster.desk.setup.cluster->nodes[node].name);
}

static bool is_shunned(const Slurm *slurm, uint32_t node)
{
    return slurm->roster.desk.now_us < slurm->nodes[node].shunned_us;
}

static void shun(Slurm *slurm, uint32_t node)
{
    slurm->nodes[node].shunned_us = slurm->roster.desk.now_us + SHUNNING_US;
}

static bool is_fresh(const Slurm *slurm)
{
    return slurm->roster.desk.now_us - slurm->looked_us < FRESH_US;
}

static void start_looking(Slurm *slurm)
{
    Errand *errand = &slurm->roster.desk.errands[LOOKING];
    if (!errand_is_ready(errand))
        return;
    Tool tool = {0};
    slurm_begin(&tool, "/");
    tool_add(&tool, "squeue", "--noheader", "--all", "--states=PD,R,CF,CG,S",
             "--Format=JobID:|,StateCompact:|,UserName:|,Partition:|,NodeList:|,Reason:|,Name:");
    errand_start(errand, &tool, NULL);
    slurm->look_began_us = slurm->roster.desk.now_us;
}

bool slurm_settle_pin(Slurm *slurm, Job *job)
{
    const DeskSetup *setup = &slurm->roster.desk.setup;
    if (job->pin == NO_INDEX || !setup->pins_may_lapse)
        return true;
    const BatchNode *seen = surveyed(slurm, job->pin);
    bool may_pin = !job->slurm.refusals && !is_shunned(slurm, job->pin) &&
                   setup->cluster->nodes[job->pin].gpus >= job->slurm.request.gpus &&
                   (!seen || slurm_in_partition(seen, job->slurm.request.partition));
    if (may_pin && !is_fresh(slurm)) {
        start_looking(slurm);
        // A node that was last seen taken is not worth a moment's wait.
        int64_t shunned_us = slurm->nodes[job->pin].shunned_us;
        if ((!shunned_us || shunned_us <= slurm->looked_us) &&
            slurm->roster.desk.now_us - slurm->look_began_us < PATIENCE_US)
            return false;
        may_pin = false;
    }
    job->pin = may_pin ? job->pin : NO_INDEX;
    return true;
}

static bool has_pin_to_lose(const Slurm *slurm, const Job *job)
{
    return job->stage == JOB_QUEUED && job->pin != NO_INDEX && slurm->roster.desk.setup.pins_may_lapse &&
           !job->is_held && !job->is_doomed;
}

// A site may hide others' jobs, and a reservation is none. But the controller names a node only when it has
// room, so unless a job of ours is just leaving it, one that Slurm has passed over is behind someone else.
static void weigh_pin(Slurm *slurm, const Job *job, const char *reason)
{
    int64_t now_us = slurm->roster.desk.now_us, freed_us = slurm->nodes[job->pin].freed_us;
    bool is_turning_over =
        freed_us && now_us - freed_us < TURNOVER_US && slurm_lists("Resources,Priority", reason);
    if ((strcmp(reason, "None") != 0 && !is_turning_over) || now_us - job->since_us >= PIN_LIFE_US)
        shun(slurm, job->pin);
}

static void shun_contested(Slurm *slurm, const Names *held_nodes, const Names *awaited_partitions)
{
    for (uint32_t i = 0; i < held_nodes->list.count; i++) {
        uint32_t node = desk_find_node(&slurm->roster.desk, names_at(held_nodes, i));
        if (node != NO_INDEX)
            shun(slurm, node);
    }
    for (uint32_t node = 0;
         awaited_partitions->list.count && node < slurm->roster.desk.setup.cluster->node_count; node++) {
        const BatchNode *seen = surveyed(slurm, node);
        for (uint32_t i = 0; i < awaited_partitions->list.count; i++)
            if (!seen || slurm_in_partition(seen, names_at(awaited_partitions, i)))
                shun(slurm, node);
    }
}

static void take_look(Slurm *slurm, char *table)
{
    Names held_nodes = {0}, awaited_partitions = {0};
    for (const char *row[FIELD_COUNT]; slurm_next_row(&table, row, FIELD_COUNT);) {
        bool waits = strcmp(row[STATE], "PD") == 0;
        if (strcmp(row[USER], slurm->user) == 0 && strcmp(row[NAME], SLURM_JOB_NAME) == 0) {
            const Job *job = waits ? slurm_find_id(slurm, row[ID]) : NULL;
            if (job && has_pin_to_lose(slurm, job))
                weigh_pin(slurm, job, row[REASON]);
        } else if (!waits) {
            slurm_expand(row[NODES], &held_nodes);
        } else if (!slurm_is_held_back(row[REASON]) && !slurm_lists("Dependency,BeginTime", row[REASON])) {
            names_intern(&awaited_partitions, row[PARTITIONS]);
        }
    }
    shun_contested(slurm, &held_nodes, &awaited_partitions);
    names_free(&held_nodes);
    names_free(&awaited_partitions);
    for (Job *job = slurm->roster.jobs.items; job < slurm->roster.jobs.items + slurm->roster.jobs.count;
         job++)
        job->slurm.is_blocked = has_pin_to_lose(slurm, job) && is_shunned(slurm, job->pin);
    slurm->looked_us = slurm->roster.desk.now_us;
}

void slurm_watch_pins(Slurm *slurm)
{
    Errand *errand = &slurm->roster.desk.errands[LOOKING];
    if (errand_finish(errand) == ERRAND_SUCCEEDED)
        take_look(slurm, errand->output.items);
    for (size_t i = 0; i < slurm->roster.jobs.count && !is_fresh(slurm); i++)
        if (has_pin_to_lose(slurm, &slurm->roster.jobs.items[i]))
            start_looking(slurm);
}
