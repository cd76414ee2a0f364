// The progress of each graph, kept apart from the controller's so that it can catch a task that starts early.
#include "engine/sim/world.h"

#define LONGEST_RUNTIME_S 1e9

double flows_file_bytes(const Workflow *workflow, const Lists *files, uint32_t task)
{
    if (!workflow->file_bytes)
        return NAN;
    double bytes = 0;
    for (uint32_t i = files->start[task]; i < files->start[task + 1]; i++)
        bytes += workflow->file_bytes[files->items[i]];
    return bytes;
}

static void mark_done(World *world, Flow *flow, uint32_t task)
{
    const Lists *children = &flow->workflow->graph.children;
    flow->stages[task] = STAGE_DONE;
    for (uint32_t i = children->start[task]; i < children->start[task + 1]; i++)
        if (--flow->parents_left[children->items[i]] == 0)
            vec_push(&world->newly_ready, children->items[i]);
}

// Passes through joins, and tells the size of the other tasks' inputs.
static void announce_ready(World *world, uint32_t index)
{
    Flow *flow = &world->flows.items[index];
    const Workflow *workflow = flow->workflow;
    for (size_t i = 0; i < world->newly_ready.count; i++) {
        uint32_t task = world->newly_ready.items[i];
        double bytes = flows_file_bytes(workflow, &workflow->inputs, task);
        if (workflow->graph.needs[task].role == ROLE_JOIN)
            mark_done(world, flow, task);
        else if (!isnan(bytes) && lists_length(&workflow->inputs, task) > 0)
            world_observe(world, (Observation){.kind = OBSERVED_TASK_INPUTS,
                                               .workflow = index,
                                               .task = task,
                                               .node = NO_INDEX,
                                               .usage = {NAN, NAN, bytes, NAN}});
    }
    world->newly_ready.count = 0;
}

void flows_complete(World *world, uint32_t workflow, uint32_t task)
{
    mark_done(world, &world->flows.items[workflow], task);
    announce_ready(world, workflow);
}

static int check_task(const World *world, const Workflow *workflow, uint32_t task, Error *error)
{
    const TaskNeeds *needs = &workflow->graph.needs[task];
    if (needs->role == ROLE_JOIN)
        return 0;
    const char *name = names_at(&workflow->task_names, task);
    if (needs->role == ROLE_SUBFLOW && workflow->tasks[task].command)
        return error_set(error, ERROR_INPUT, "task '%s' is a workflow of its own, which cannot be simulated",
                         name);
    if (workflow->runtime_s[task] > LONGEST_RUNTIME_S)
        return error_set(error, ERROR_INPUT, "task '%s' takes %g s, which is too long to simulate", name,
                         workflow->runtime_s[task]);
    Room room = {needs->cores, needs->gpus, needs->memory_mib};
    if (!room_fits_somewhere(&world->cluster, room) || !room_fits_somewhere(world->setup.told, room))
        return error_set(error, ERROR_INPUT, "task '%s' fits no node: it needs %u cores, %u GPUs and %u MiB",
                         name, needs->cores, needs->gpus, needs->memory_mib);
    return 0;
}

int flows_add(World *world, const Workflow *workflow, Error *error)
{
    const Graph *graph = &workflow->graph;
    if (faults_check_kinds(&world->faults, graph, error) < 0)
        return -1;
    for (uint32_t task = 0; task < graph->task_count; task++)
        if (check_task(world, workflow, task, error) < 0)
            return -1;
    Flow flow = {workflow, NEW(uint32_t, graph->task_count), NEW(uint8_t, graph->task_count)};
    for (uint32_t task = 0; task < graph->task_count; task++) {
        flow.parents_left[task] = lists_length(&graph->parents, task);
        if (flow.parents_left[task] == 0)
            vec_push(&world->newly_ready, task);
    }
    vec_push(&world->flows, flow);
    ledger_add_workflow(world->ledger, graph);
    ledger_set_loads(world->ledger, (uint32_t)world->flows.count - 1, workflow->loads);
    announce_ready(world, (uint32_t)world->flows.count - 1);
    return 0;
}

void flows_release(World *world, uint32_t workflow)
{
    Flow *flow = &world->flows.items[workflow];
    free(flow->parents_left);
    free(flow->stages);
    *flow = (Flow){0};
    ledger_close_workflow(world->ledger, workflow);
}
