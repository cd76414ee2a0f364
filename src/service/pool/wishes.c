#include "service/pool/wishes.h"

enum {
    MOST_ASKED = 64 // each costs a query; any more are taken to be unknown
};

static const char *requirements_of(const Wishes *wishes, const Task *task)
{
    return wishes->system->select && task->setting ? task->setting->requirements : NULL;
}

// Requirements that no node is known to meet may need any.
static void note_needed(const Wishes *wishes, const bool *takes, bool *is_needed)
{
    for (uint32_t node = 0; node < wishes->cluster->node_count; node++)
        is_needed[node] |= !takes || takes[node];
}

static void ask_about(Wishes *wishes, const char *requirements, bool *is_needed)
{
    const Cluster *cluster = wishes->cluster;
    BatchSurvey chosen;
    Error unknown;
    bool is_known = wishes->system->select(requirements, &chosen, &unknown) == 0 && chosen.nodes.count;
    bool *takes =
        is_known && chosen.nodes.count >= wishes->survey->nodes.count ? NULL : NEW(bool, cluster->node_count);
    for (uint32_t node = 0; takes && node < cluster->node_count; node++)
        takes[node] = batch_survey_find(&chosen, cluster->nodes[node].name);
    batch_survey_free(&chosen);
    names_intern(&wishes->requirements, requirements);
    vec_push(&wishes->takes, takes);
    if (takes)
        note_needed(wishes, is_known ? takes : NULL, is_needed);
}

void wishes_add(Wishes *wishes, const Workflow *workflow, bool *is_needed)
{
    for (uint32_t task = 0; task < workflow->graph.task_count; task++) {
        const char *requirements = requirements_of(wishes, &workflow->tasks[task]);
        if (!requirements || names_find(&wishes->requirements, requirements) != NO_INDEX)
            continue;
        if (wishes->takes.count == MOST_ASKED) {
            note_needed(wishes, NULL, is_needed);
            return;
        }
        ask_about(wishes, requirements, is_needed);
    }
}

bool wishes_allow(const Wishes *wishes, const Task *task, uint32_t node)
{
    const char *requirements = requirements_of(wishes, task);
    uint32_t number = requirements ? names_find(&wishes->requirements, requirements) : NO_INDEX;
    return number == NO_INDEX ? !requirements
                              : !wishes->takes.items[number] || wishes->takes.items[number][node];
}

void wishes_free(Wishes *wishes)
{
    for (size_t i = 0; i < wishes->takes.count; i++)
        free(wishes->takes.items[i]);
    vec_free(&wishes->takes);
    names_free(&wishes->requirements);
}
