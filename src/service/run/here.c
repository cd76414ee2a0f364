#include "service/run/here.h"

#include "base/system/boot.h"
#include "engine/local/local.h"
#include "engine/local/machine.h"
#include "service/metering/notes.h"
#include "service/metering/rig.h"

// Each number of busy cores keeps the draw that it had, and cores beyond the real ones add nothing.
static void resize(Node *node, uint32_t cores, Arena *arena)
{
    if (cores == node->cores)
        return;
    uint32_t real = cores < node->cores ? cores : node->cores, count = 0;
    CurvePoint *curve = ARENA_NEW(arena, CurvePoint, real + 2);
    for (; count <= real; count++)
        curve[count] = (CurvePoint){(double)count / cores, node_on_watts(node, count, 0, 0)};
    if (cores > real)
        curve[count++] = (CurvePoint){1, curve[real].watts};
    node->full_slowdown = node_slowdown(node, real);
    node->cores = cores;
    node->curve = curve;
    node->curve_count = count;
    node->busy_watts = curve[real].watts;
    node->step_count = 0;
}

const char *here_choose_node(Settings *settings, uint32_t jobs)
{
    Arena *arena = &settings->arena;
    Machine machine = machine_probe();
    uint32_t local = cluster_local_node(&settings->cluster);
    const Node *stated = local == NO_INDEX ? NULL : &settings->cluster.nodes[local];
    Node *node = ARENA_NEW(arena, Node, 1);
    *node = stated ? *stated : node_plain(arena_copy_text(arena, host_name().text), machine.cores);
    const char **type_names = ARENA_NEW(arena, const char *, 1);
    type_names[0] = stated ? settings->cluster.type_names[stated->type] : node->name;
    const char *note = note_on_model(settings, node, arena);

    node->type = 0;
    node->may_switch = false;
    node->power_switch = NULL;
    if (node->memory_mib == 0 || node->memory_mib > machine.memory_mib)
        node->memory_mib = machine.memory_mib;
    uint32_t cores = node->cores < machine.cores ? node->cores : machine.cores;
    resize(node, jobs > cores ? jobs : cores, arena);
    settings->cluster = (Cluster){.nodes = node, .node_count = 1, .type_names = type_names, .type_count = 1};
    return note;
}

void here_narrow(Settings *settings, Workflow *workflow, uint32_t jobs)
{
    Node *node = settings->cluster.nodes;
    uint32_t cores = jobs ? jobs : node->cores;
    resize(node, cores < local_most_tasks() ? cores : local_most_tasks(), &settings->arena);
    here_fit_tasks(node, workflow);
}

static uint32_t times_within(uint32_t times, uint32_t need, uint32_t supply)
{
    return need && supply / need < times ? supply / need : times;
}

void here_fit_tasks(const Node *node, Workflow *workflow)
{
    for (uint32_t task = 0; task < workflow->graph.task_count; task++) {
        TaskNeeds *needs = &workflow->graph.needs[task];
        if (needs->cores > node->cores)
            needs->cores = (uint16_t)node->cores;
        uint32_t width =
            times_within(task_rules(&workflow->tasks[task])->job_count, needs->cores, node->cores);
        width =
            times_within(times_within(width, needs->memory_mib, node->memory_mib), needs->gpus, node->gpus);
        if (width > 1) {
            needs->cores = (uint16_t)(needs->cores * width);
            needs->gpus = (uint16_t)(needs->gpus * width);
            needs->memory_mib *= width;
        }
    }
}
