#include "control/paths.h"

#include "control/numbers.h"
#include "control/tasks.h"

static void assign_stages(Flow *flow)
{
    const Graph *graph = flow->graph;
    uint32_t *depth = NEW(uint32_t, graph->task_count), deepest = 0;
    for (uint32_t place = 0; place < graph->task_count; place++) {
        uint32_t task = graph->order[place], below = depth[task] + (graph->needs[task].role != ROLE_JOIN);
        deepest = depth[task] > deepest ? depth[task] : deepest;
        for (uint32_t i = graph->children.start[task]; i < graph->children.start[task + 1]; i++)
            if (depth[graph->children.items[i]] < below)
                depth[graph->children.items[i]] = below;
    }
    for (uint32_t task = 0; task < graph->task_count; task++)
        flow->tasks[task].stage = (uint8_t)(depth[task] / (deepest / STAGE_COUNT + 1));
    free(depth);
}

static void add_supply(Scarcity *scarcity, double amount)
{
    scarcity->supply += amount > scarcity->mean ? amount : 0;
}

// Every GPU counts as scarce. Memory does not if any node leaves its own unstated.
static void survey_scarcity(Paths *paths, const Pool *pool)
{
    double cores = 0, memory_mib = 0;
    for (uint32_t i = 0; i < pool->count; i++) {
        const Node *node = pool->hosts[i].node;
        cores += node->cores;
        memory_mib += node->memory_mib ? (double)node->memory_mib : INFINITY;
    }
    paths->gpus = (Scarcity){0};
    paths->cores = (Scarcity){.mean = cores / pool->count};
    paths->memory = (Scarcity){.mean = memory_mib / pool->count};
    for (uint32_t i = 0; i < pool->count; i++) {
        const Node *node = pool->hosts[i].node;
        add_supply(&paths->gpus, node->gpus);
        add_supply(&paths->cores, node->cores);
        add_supply(&paths->memory, node->memory_mib);
    }
}

// Returns how long the turns from this task's own on would take. So even the last goes before a task that has
// other places to go.
static double take_turn(Scarcity *scarcity, double need, double seconds)
{
    if (need <= scarcity->mean)
        return 0;
    scarcity->taken_s += seconds * need / most(scarcity->supply, need);
    return scarcity->taken_s;
}

void paths_begin(Paths *paths, Knowledge *knowledge)
{
    bool fresh = paths->staged < knowledge->admitted;
    for (; paths->staged < knowledge->admitted; paths->staged++)
        if (knowledge->flows.items[paths->staged].graph)
            assign_stages(&knowledge->flows.items[paths->staged]);
    if (fresh || reacts_to(knowledge, FOUND_RUNTIMES_DRIFT))
        knowledge_fit(knowledge);
    paths->next = (Shape){.head = {NO_INDEX, NO_INDEX}};
    paths->workflow = knowledge->oldest;
    paths->place = 0;
    survey_scarcity(paths, &knowledge->pool);
}

static void add_to_stage(Stage *stage, double work_s, double path_s)
{
    stage->work_s += work_s;
    stage->path_s = most(stage->path_s, path_s);
    stage->tasks++;
}

static void add_to_shape(Paths *paths, Knowledge *knowledge, TaskRef ref, double seconds)
{
    Shape *shape = &paths->next;
    const TaskState *task = state_of(knowledge, ref);
    Resources needs = resources_of(knowledge, ref);
    add_to_stage(&shape->whole[task->stage], seconds * needs.cores, seconds + task->tail_s);
    if (task->phase >= TASK_DONE)
        return;
    if (task->phase == TASK_PLACED) {
        double spent =
            us_to_seconds(knowledge->now_us - knowledge->attempts.items[task->attempt_at].start_us);
        seconds = most(seconds - spent, 0.1 * seconds);
    }
    add_to_stage(&shape->left[task->stage], seconds * needs.cores, seconds + task->tail_s);
    shape->kind_work_s[kind_of(knowledge, ref)] += seconds * needs.cores;
    shape->work_s += seconds * needs.cores;
    Flow *flow = flow_of(knowledge, ref);
    if (flow->stages) {
        add_to_stage(&flow->stages[task->stage], seconds * needs.cores, seconds + task->tail_s);
        flow->stages[task->stage].running_s += task->phase == TASK_PLACED ? seconds * needs.cores : 0;
    }
    flow->work_left_s += seconds * needs.cores;
    flow->path_left_s = most(flow->path_left_s, seconds + task->tail_s);
    flow->is_guessed |= !kind_is_timed(&knowledge->runtimes.kinds.items[kind_of(knowledge, ref)]);
    shape->largest = (Resources){(uint32_t)most(shape->largest.cores, needs.cores),
                                 (uint32_t)most(shape->largest.gpus, needs.gpus),
                                 (uint32_t)most(shape->largest.memory_mib, needs.memory_mib)};
    if (seconds + task->tail_s > shape->path_s) {
        shape->path_s = seconds + task->tail_s;
        shape->head = ref;
    }
}

// Children come before their parents, and each has left its own path in `path_s`.
static void visit(Paths *paths, Knowledge *knowledge, TaskRef ref)
{
    const Flow *flow = flow_of(knowledge, ref);
    const Lists *children = &flow->graph->children;
    TaskState *task = &flow->tasks[ref.task];
    float tail_s = 0;
    for (uint32_t i = children->start[ref.task]; i < children->start[ref.task + 1]; i++)
        if (flow->tasks[children->items[i]].path_s > tail_s)
            tail_s = flow->tasks[children->items[i]].path_s;
    task->tail_s = tail_s;
    task->path_s = (float)(tail_s + wait_of(knowledge, ref));
    paths->next.task_count++;
    paths->next.edge_count += lists_length(children, ref.task);
    if (needs_of(knowledge, ref)->role != ROLE_WORK || (task->phase == TASK_DONE && isnan(task->seconds)))
        return;
    const KindModel *kind = &knowledge->runtimes.kinds.items[kind_of(knowledge, ref)];
    double seconds = knowledge->overhead_s + work_of(knowledge, ref) * kind->least_pace;
    // Tasks that take turns on a few GPUs or large nodes are as good as a chain, so they and what feeds them
    // are pressing.
    if (task->phase < TASK_PLACED) {
        Resources needs = resources_of(knowledge, ref);
        double turns_s = most(take_turn(&paths->cores, needs.cores, seconds),
                              take_turn(&paths->memory, needs.memory_mib, seconds));
        task->tail_s = (float)most(tail_s, most(turns_s, take_turn(&paths->gpus, needs.gpus, seconds)));
    }
    task->path_s = (float)(task->tail_s + seconds);
    add_to_shape(paths, knowledge, ref, seconds);
}

static void begin_flow(Flow *flow, bool has_own_stages)
{
    flow->work_left_s = flow->path_left_s = 0;
    flow->is_guessed = false;
    if (has_own_stages && !flow->stages)
        flow->stages = ARENA_NEW(&flow->arena, Stage, STAGE_COUNT);
    for (int stage = 0; flow->stages && stage < STAGE_COUNT; stage++)
        flow->stages[stage] = (Stage){0};
}

bool paths_advance(Paths *paths, Knowledge *knowledge, size_t tasks)
{
    for (; paths->workflow < paths->staged; paths->workflow++, paths->place = 0) {
        Flow *flow = &knowledge->flows.items[paths->workflow];
        const Graph *graph = flow->graph;
        if (graph && paths->place == 0)
            begin_flow(flow, knowledge->setup.several);
        for (; graph && paths->place < graph->task_count; paths->place++) {
            if (tasks-- == 0)
                return false;
            visit(paths, knowledge,
                  (TaskRef){paths->workflow, graph->order[graph->task_count - 1 - paths->place]});
        }
    }
    double whole_s = 1e-9;
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        whole_s += paths->next.whole[stage].work_s;
    for (size_t kind = 0; kind < knowledge->runtimes.kinds.count; kind++)
        if (knowledge->runtimes.kinds.items[kind].family == FAMILY_NEW &&
            !knowledge->runtimes.kinds.items[kind].finished)
            paths->next.untimed_share += paths->next.kind_work_s[kind] / whole_s;
    paths->shape = paths->next;
    queue_reorder(knowledge);
    return true;
}
