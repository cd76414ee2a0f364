#include "service/pool/census.h"

#include "base/containers/names.h"
#include "base/text.h"

static void narrow(Node *node, const BatchNode *seen)
{
    if (seen->cores && seen->cores < node->cores) {
        node->busy_watts = node_on_watts(node, seen->cores, 0, 0);
        node->full_slowdown = node_slowdown(node, seen->cores);
        node->cores = seen->cores;
        node->curve_count = node->step_count = 0;
    }
    node->gpus = seen->gpus;
    if (!node->memory_mib || seen->memory_mib < node->memory_mib)
        node->memory_mib = seen->memory_mib;
}

static uint32_t add_type(Cluster *cluster, Names *hardware, uint32_t first_type, const BatchNode *seen,
                         Arena *arena)
{
    char *description = text_format("%s %u %u", seen->model, seen->cores, seen->gpus);
    uint32_t type = first_type + names_intern(hardware, description);
    free(description);
    // A type is named after its first node, which no type of the settings is likely to be.
    if (type == cluster->type_count) {
        cluster->type_names[cluster->type_count++] = text_format_in(arena, "like-%s", seen->name);
    }
    return type;
}

static uint32_t merge(Settings *settings, const BatchSurvey *survey)
{
    Arena *arena = &settings->arena;
    Cluster stated = settings->cluster, *cluster = &settings->cluster;
    cluster->nodes = ARENA_NEW(arena, Node, stated.node_count + survey->nodes.count);
    cluster->type_names = ARENA_NEW(arena, const char *, stated.type_count + survey->nodes.count);
    for (uint32_t type = 0; type < stated.type_count; type++)
        cluster->type_names[type] = stated.type_names[type];
    bool *is_stated = NEW(bool, survey->nodes.count);
    for (uint32_t node = 0; node < stated.node_count; node++) {
        const BatchNode *seen = batch_survey_find(survey, stated.nodes[node].name);
        cluster->nodes[node] = stated.nodes[node];
        if (!seen)
            continue;
        is_stated[seen - survey->nodes.items] = true;
        narrow(&cluster->nodes[node], seen);
    }
    Names hardware = {0};
    for (size_t i = 0; i < survey->nodes.count; i++) {
        const BatchNode *seen = &survey->nodes.items[i];
        if (is_stated[i] || !seen->cores)
            continue;
        Node *node = &cluster->nodes[cluster->node_count++];
        *node = node_plain(arena_copy_text(arena, seen->name), seen->cores);
        node->type = add_type(cluster, &hardware, stated.type_count, seen, arena);
        narrow(node, seen);
    }
    names_free(&hardware);
    free(is_stated);
    return cluster->node_count - stated.node_count;
}

uint32_t census_merge(Settings *settings, const BatchSurvey *survey)
{
    BatchSurvey all = {0};
    for (size_t i = 0; i < survey->nodes.count + survey->sleepers.count; i++)
        vec_push(&all.nodes, i < survey->nodes.count ? survey->nodes.items[i]
                                                     : survey->sleepers.items[i - survey->nodes.count]);
    uint32_t added = merge(settings, &all);
    batch_survey_free(&all);
    return added;
}

Cluster census_job_view(const Cluster *cluster, const BatchSurvey *survey, Arena *arena)
{
    Cluster view = {.nodes = ARENA_NEW(arena, Node, cluster->node_count)};
    for (const Node *node = cluster->nodes; node < cluster->nodes + cluster->node_count; node++) {
        const BatchNode *seen = batch_survey_find(survey, node->name);
        seen = seen ? seen : batch_survey_find_sleeper(survey, node->name);
        if (!seen && !node->may_switch)
            continue;
        Node *part = &view.nodes[view.node_count++];
        *part = *node;
        part->cores = seen && seen->widest_cores < node->cores ? seen->widest_cores : node->cores;
        part->memory_mib = seen ? seen->widest_memory_mib : node->memory_mib;
    }
    return view;
}

const char *census_describe_watts(Settings *settings)
{
    const Cluster *cluster = &settings->cluster;
    uint32_t assumed = 0;
    for (uint32_t node = 0; node < cluster->node_count; node++)
        assumed += cluster->nodes[node].watts_assumed;
    Text note = {0};
    if (assumed < cluster->node_count)
        text_add_format(&note, "from the watts in %s%s", settings->nodes_file, assumed ? ", and " : "");
    if (assumed)
        text_add_format(&note, "from the default of %g W a core idle and %g W busy on %u node%s",
                        ASSUMED_IDLE_WATTS_A_CORE, ASSUMED_BUSY_WATTS_A_CORE, assumed,
                        assumed == 1 ? "" : "s");
    return text_keep(&note, &settings->arena);
}
