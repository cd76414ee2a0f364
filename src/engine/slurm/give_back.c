// Shrinks the allocation. A node cannot be had again, so it goes only once the others can hold all the tasks
// that could ever run at once.
#include <string.h>
#include <sys/param.h>

#include "engine/slurm/jobs.h"

#define WEIGHING_GAP_US SECOND_US
// For a silent node, and for one whose steps may yet be running. Slurm's own patience is five minutes.
#define MOURNING_US (30 * SECOND_US)
#define LONG_MOURNING_US (180 * SECOND_US)

enum {
    MOST_TRIES = 3 // a site may forbid it
};

// Once it has shrunk, the allocation has no more use of the cores that steps hold now.
static uint32_t places_on(const Node *node, const NodeUse *use, Room task)
{
    uint32_t places = (node->cores - MIN(node->cores, use->used.cores + use->leaked_cores)) / task.cores;
    if (task.gpus)
        places = MIN(places, node->gpus / task.gpus);
    return task.memory_mib && node->memory_mib ? MIN(places, node->memory_mib / task.memory_mib) : places;
}

// Slurm never lets go of that node.
static bool holds_the_script(const Slurm *slurm, uint32_t node)
{
    return batch_same_host(slurm->roster.desk.setup.cluster->nodes[node].name,
                           slurm->roster.setup.survey->managers.items[0]);
}

static bool must_stay(const Slurm *slurm, uint32_t node)
{
    return slurm->nodes[node].used.cores || holds_the_script(slurm, node);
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

// Those that have more to do than a step that is running.
static uint32_t count_chains_to_place(const Slurm *slurm)
{
    uint32_t count = slurm->chains.unfinished;
    for (size_t i = 0; i < slurm->roster.jobs.count; i++) {
        const Job *job = &slurm->roster.jobs.items[i];
        count -= job->task != NO_INDEX && chains_is_last_left(&slurm->chains, job->workflow, job->task);
    }
    return count;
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
        uint32_t needed = count_chains_to_place(slurm);
        Room widest = chains_widest(&slurm->chains);
        qsort_r(held.items, held.count, sizeof *held.items, compare_worth, slurm);
        for (size_t i = 0; i < held.count; i++) {
            uint32_t node = held.items[i];
            any |= slurm->nodes[node].is_leaving = places >= needed && !must_stay(slurm, node);
            places += places_on(&cluster->nodes[node], &slurm->nodes[node], widest);
        }
    }
    vec_free(&held);
    return any;
}

// Slurm ends a whole job when one of its nodes is set down, so a dead node goes before that. Returns whether
// it marked any as leaving.
static bool choose_dead(Slurm *slurm)
{
    const Desk *desk = &slurm->roster.desk;
    bool any = false;
    for (uint32_t node = 0; node < desk->setup.cluster->node_count; node++) {
        NodeUse *use = &slurm->nodes[node];
        if (use->is_given_back || !desk_is_absent(desk, node) || holds_the_script(slurm, node))
            continue;
        any |= use->is_leaving =
            desk->now_us - desk->absent_since_us[node] >= (use->used.cores ? LONG_MOURNING_US : MOURNING_US);
    }
    return any;
}

// scontrol leaves two scripts where it runs.
static void start_shrinking(Slurm *slurm)
{
    const Cluster *cluster = slurm->roster.desk.setup.cluster;
    Text kept = {0};
    for (uint32_t node = 0; node < cluster->node_count; node++)
        if (!slurm->nodes[node].is_given_back && !slurm->nodes[node].is_leaving)
            text_add_format(&kept, "%s%s", kept.count ? "," : "",
                            batch_survey_find(slurm->roster.setup.survey, cluster->nodes[node].name)->name);
    Tool tool = {0};
    char *folder = scripts_path(&slurm->roster.scripts, "");
    slurm_begin(&tool, folder);
    tool_add(&tool, "scontrol", "update");
    tool_add_format(&tool, "JobId=%s", slurm->allocation);
    tool_add_format(&tool, "NodeList=%s", text_string(&kept));
    errand_start(&slurm->roster.desk.errands[SUBMITTING], &tool, NULL);
    for (size_t i = 0; i < slurm->roster.jobs.count; i++)
        slurm->roster.jobs.items[i].slurm.outlasts_a_shrink = true;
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
            desk_notify(desk, "gave %s back to Slurm, as %s", desk->setup.cluster->nodes[node].name,
                        desk_is_absent(desk, node) ? "its death would end the allocation"
                                                   : "the tasks that are left do not need it");
            desk_report(desk, OBSERVED_NODE_STATE, NO_INDEX, NO_INDEX, node)->code = NODE_ABSENT;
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
    // The moment between two steps is the best, as no core then leaks.
    if (!slurm->roster.setup.gives_back || !errand_is_ready(errand) || errand->failures >= MOST_TRIES ||
        (slurm->roster.jobs.count && slurm->roster.desk.now_us - slurm->weighed_us < WEIGHING_GAP_US))
        return;
    slurm->weighed_us = slurm->roster.desk.now_us;
    if (choose_dead(slurm) || (!slurm->chains.unopened && slurm->chains.unfinished && choose_leavers(slurm)))
        start_shrinking(slurm);
}
