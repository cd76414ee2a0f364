// Shrinks the allocation. A node cannot be had again, so it goes only once the others can hold all the tasks
// that could ever run at once.
#include <string.h>
#include <sys/param.h>

#include "engine/slurm/jobs.h"

#define WEIGHING_GAP_US SECOND_US

enum {
    MOST_TRIES = 3 // a site may forbid it
};

static uint32_t places_on(const Node *node, Room task)
{
    uint32_t places = node->cores / task.cores;
    if (task.gpus)
        places = MIN(places, node->gpus / task.gpus);
    return task.memory_mib && node->memory_mib ? MIN(places, node->memory_mib / task.memory_mib) : places;
}

// Slurm never lets go of the node that runs the batch script.
static bool must_stay(const Slurm *slurm, uint32_t node)
{
    return slurm->nodes[node].used.cores ||
           batch_same_host(slurm->roster.desk.setup.cluster->nodes[node].name,
                           slurm->roster.setup.survey->managers.items[0]);
}

static double speed_of(const Slurm *slurm, uint32_t node)
{
    double speed = slurm->roster.desk.setup.cluster->nodes[node].speed;
    return isnan(speed) ? 1 : speed;
}

// The fastest are kept, and of equals those that stay anyway.
static int compare_worth(const void *one, const void *other, void *context)
{
    const Slurm *slurm = context;
    uint32_t a = *(const uint32_t *)one, b = *(const uint32_t *)other;
    if (speed_of(slurm, a) != speed_of(slurm, b))
        return speed_of(slurm, a) > speed_of(slurm, b) ? -1 : 1;
    return must_stay(slurm, a) != must_stay(slurm, b) ? (must_stay(slurm, a) ? -1 : 1) : a < b ? -1 : a > b;
}

// Returns whether it marked any as leaving.
static bool choose_leavers(Slurm *slurm)
{
    const Cluster *cluster = slurm->roster.desk.setup.cluster;
    Indices held = {0};
    uint64_t cores = 0, places = 0;
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        if (slurm->nodes[node].is_given_back || desk_is_absent(&slurm->roster.desk, node))
            continue;
        vec_push(&held, node);
        cores += cluster->nodes[node].cores;
    }
    bool any = false;
    if (held.count > 1 && cores > slurm->chains.unfinished) {
        Room widest = chains_widest(&slurm->chains);
        qsort_r(held.items, held.count, sizeof *held.items, compare_worth, slurm);
        for (size_t i = 0; i < held.count; i++) {
            uint32_t node = held.items[i];
            any |= slurm->nodes[node].is_leaving =
                places >= slurm->chains.unfinished && !must_stay(slurm, node);
            places += places_on(&cluster->nodes[node], widest);
        }
    }
    vec_free(&held);
    return any;
}

// scontrol leaves two scripts where it runs.
static void start_shrinking(Slurm *slurm)
{
    const Cluster *cluster = slurm->roster.desk.setup.cluster;
    Text kept = {0};
    for (uint32_t node = 0; node < cluster->node_count; node++)
        if (!slurm->nodes[node].is_given_back && !slurm->nodes[node].is_leaving &&
            !desk_is_absent(&slurm->roster.desk, node))
            text_add_format(&kept, "%s%s", kept.count ? "," : "",
                            batch_survey_find(slurm->roster.setup.survey, cluster->nodes[node].name)->name);
    Tool tool = {0};
    char *folder = scripts_path(&slurm->roster.scripts, "");
    slurm_begin(&tool, folder);
    tool_add(&tool, "scontrol", "update");
    tool_add_format(&tool, "JobId=%s", slurm->allocation);
    tool_add_format(&tool, "NodeList=%s", text_string(&kept));
    errand_start(&slurm->roster.desk.errands[SUBMITTING], &tool, NULL);
    free(folder);
    vec_free(&kept);
}

static void see_answer(Slurm *slurm, const Errand *errand)
{
    Desk *desk = &slurm->roster.desk;
    for (uint32_t node = 0; node < desk->setup.cluster->node_count; node++) {
        NodeUse *use = &slurm->nodes[node];
        if (use->is_leaving && !errand->failures) {
            use->is_given_back = true;
            desk_report(desk, OBSERVED_NODE_STATE, NO_INDEX, NO_INDEX, node)->code = NODE_ABSENT;
            desk_notify(desk, "gave %s back to Slurm, as the tasks that are left do not need it",
                        desk->setup.cluster->nodes[node].name);
        }
        use->is_leaving = false;
    }
    if (errand->failures == MOST_TRIES)
        desk_notify(desk, "the allocation keeps its nodes (%s)", errand->complaint.message);
}

void slurm_give_back(Slurm *slurm)
{
    Errand *errand = &slurm->roster.desk.errands[SUBMITTING];
    if (errand_finish(errand) != ERRAND_NO_NEWS)
        see_answer(slurm, errand);
    if (!slurm->roster.setup.gives_back || !errand_is_ready(errand) || errand->failures >= MOST_TRIES ||
        slurm->chains.unopened || !slurm->chains.unfinished ||
        slurm->roster.desk.now_us - slurm->weighed_us < WEIGHING_GAP_US)
        return;
    slurm->weighed_us = slurm->roster.desk.now_us;
    if (choose_leavers(slurm))
        start_shrinking(slurm);
}
