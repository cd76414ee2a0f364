#include "record/glance_keeper.h"

#include "base/containers/heap.h"
#include "base/system/clock.h"
#include "model/loop/reasons.h"

enum {
    KEPT_NEWS = 6
};

typedef struct {
    const Workflow *workflow; // NULL once it has finished
    uint32_t *kinds;          // the keeper's number for each of its own
    uint32_t *places;         // for each task, one more than its place among the running, or 0
} Flow;

typedef struct {
    uint32_t workflow, task, node, kind, cores;
    int64_t start_us;
} Running;

// Put into words only when it is told, since most never are.
typedef struct {
    int64_t time_us;
    bool is_action;
    Action action;
    Finding finding;
} News;

struct GlanceKeeper {
    const Cluster *cluster;
    VEC(Flow) flows;
    Names kind_names;
    VEC(GlanceKind) kinds;
    GlanceNode *nodes;
    VEC(Running) running;
    News news[KEPT_NEWS];
    uint64_t news_count;
    bool has_stepped;
    double told_s, told_j;
};

GlanceKeeper *glance_keeper_create(const Cluster *cluster)
{
    GlanceKeeper *keeper = NEW(GlanceKeeper, 1);
    keeper->cluster = cluster;
    keeper->nodes = NEW(GlanceNode, cluster->node_count);
    for (uint32_t i = 0; i < cluster->node_count; i++)
        keeper->nodes[i] = (GlanceNode){cluster->nodes[i].name, NODE_ON, cluster->nodes[i].cores, 0};
    return keeper;
}

static void release(Flow *flow)
{
    free(flow->kinds);
    free(flow->places);
    *flow = (Flow){0};
}

void glance_keeper_destroy(GlanceKeeper *keeper)
{
    for (size_t i = 0; i < keeper->flows.count; i++)
        release(&keeper->flows.items[i]);
    vec_free(&keeper->flows);
    names_free(&keeper->kind_names);
    vec_free(&keeper->kinds);
    vec_free(&keeper->running);
    free(keeper->nodes);
    free(keeper);
}

void glance_keeper_add_workflow(GlanceKeeper *keeper, const Workflow *workflow)
{
    const Graph *graph = &workflow->graph;
    Flow flow = {workflow, NEW(uint32_t, graph->kind_count), NEW(uint32_t, graph->task_count)};
    for (uint32_t i = 0; i < graph->kind_count; i++) {
        flow.kinds[i] = names_intern(&keeper->kind_names, graph->kind_names[i]);
        if (flow.kinds[i] == keeper->kinds.count)
            vec_push(&keeper->kinds, (GlanceKind){.name = names_at(&keeper->kind_names, flow.kinds[i])});
    }
    for (uint32_t i = 0; i < graph->task_count; i++)
        if (graph->needs[i].role == ROLE_WORK)
            keeper->kinds.items[flow.kinds[graph->needs[i].kind]].tasks++;
    vec_push(&keeper->flows, flow);
}

// NULL unless the task is in a workflow that has not finished.
static Flow *flow_of(const GlanceKeeper *keeper, uint32_t workflow, uint32_t task)
{
    Flow *flow = workflow < keeper->flows.count ? &keeper->flows.items[workflow] : NULL;
    return flow && flow->workflow && task < flow->workflow->graph.task_count ? flow : NULL;
}

static void stop_running(GlanceKeeper *keeper, size_t place)
{
    Running *items = keeper->running.items, gone = items[place], last = items[--keeper->running.count];
    keeper->kinds.items[gone.kind].running--;
    if (gone.node != NO_INDEX)
        keeper->nodes[gone.node].busy_cores -= gone.cores;
    items[place] = last;
    keeper->flows.items[last.workflow].places[last.task] = (uint32_t)place + 1;
    keeper->flows.items[gone.workflow].places[gone.task] = 0;
}

static void observe_task(GlanceKeeper *keeper, const Observation *seen, uint32_t node)
{
    Flow *flow = flow_of(keeper, seen->workflow, seen->task);
    const TaskNeeds *needs = flow ? &flow->workflow->graph.needs[seen->task] : NULL;
    if (!needs || needs->role != ROLE_WORK)
        return;
    if (flow->places[seen->task])
        stop_running(keeper, flow->places[seen->task] - 1);
    GlanceKind *kind = &keeper->kinds.items[flow->kinds[needs->kind]];
    if (seen->kind != OBSERVED_TASK_STARTED) {
        bool failed = seen->kind == OBSERVED_TASK_ENDED && seen->code != OUTCOME_SUCCEEDED;
        *(failed ? &kind->failed_attempts : &kind->done) += 1;
        return;
    }
    kind->running++;
    if (node != NO_INDEX)
        keeper->nodes[node].busy_cores += needs->cores;
    vec_push(&keeper->running, (Running){seen->workflow, seen->task, node, flow->kinds[needs->kind],
                                         needs->cores, seen->time_us});
    flow->places[seen->task] = (uint32_t)keeper->running.count;
}

static void finish(GlanceKeeper *keeper, uint32_t workflow)
{
    for (size_t place = keeper->running.count; place-- > 0;)
        if (keeper->running.items[place].workflow == workflow)
            stop_running(keeper, place);
    if (workflow < keeper->flows.count)
        release(&keeper->flows.items[workflow]);
}

void glance_keeper_step(GlanceKeeper *keeper, int64_t now_us, const Observations *seen,
                        const Decisions *decisions)
{
    keeper->has_stepped = true;
    for (size_t i = 0; i < seen->count; i++) {
        const Observation *one = &seen->items[i];
        uint32_t node = one->node < keeper->cluster->node_count ? one->node : NO_INDEX;
        if (one->kind == OBSERVED_NODE_STATE && node != NO_INDEX)
            keeper->nodes[node].state = one->code;
        else if (one->kind == OBSERVED_TASK_SKIPPED || one->kind == OBSERVED_TASK_STARTED ||
                 one->kind == OBSERVED_TASK_ENDED)
            observe_task(keeper, one, node);
    }
    for (size_t i = 0; i < decisions->findings.count; i++)
        keeper->news[keeper->news_count++ % KEPT_NEWS] =
            (News){.time_us = now_us, .finding = decisions->findings.items[i]};
    for (size_t i = 0; i < decisions->actions.count; i++) {
        const Action *action = &decisions->actions.items[i];
        if (action->kind == ACTION_FINISH)
            finish(keeper, action->workflow);
        if (action->kind != ACTION_RUN)
            keeper->news[keeper->news_count++ % KEPT_NEWS] =
                (News){.time_us = now_us, .is_action = true, .action = *action};
    }
}

static Subject subject_of(const GlanceKeeper *keeper, uint32_t workflow, uint32_t task, uint32_t node)
{
    const Flow *flow = flow_of(keeper, workflow, task);
    return (Subject){flow ? names_at(&flow->workflow->task_names, task) : NULL,
                     node < keeper->cluster->node_count ? keeper->nodes[node].name : NULL};
}

static void list_news(const GlanceKeeper *keeper, Glance *glance)
{
    Text sentence = {0};
    uint64_t count = keeper->news_count;
    for (uint64_t i = count > KEPT_NEWS ? count - KEPT_NEWS : 0; i < count; i++) {
        const News *news = &keeper->news[i % KEPT_NEWS];
        const Action *action = &news->action;
        const Finding *finding = &news->finding;
        sentence.count = 0;
        if (news->is_action)
            action_describe(&sentence, action,
                            subject_of(keeper, action->workflow, action->task, action->node));
        else
            finding_describe(&sentence, finding,
                             subject_of(keeper, finding->workflow, finding->task, finding->node));
        vec_push(&glance->news,
                 (GlanceNews){news->time_us, arena_copy_text(&glance->arena, text_string(&sentence))});
    }
    vec_free(&sentence);
}

static void list_tasks(const GlanceKeeper *keeper, Glance *glance)
{
    Heap by_start = {0};
    for (size_t i = 0; i < keeper->running.count; i++)
        heap_push(&by_start, keeper->running.items[i].start_us, i);
    while (by_start.count && glance->tasks.count < MOST_GLANCED) {
        const Running *task = &keeper->running.items[heap_pop(&by_start).value];
        Subject names = subject_of(keeper, task->workflow, task->task, task->node);
        vec_push(&glance->tasks, (GlanceTask){names.task, names.node ? names.node : "", task->start_us});
    }
    vec_free(&by_start);
}

// Those that run, then those that wait, then those that are done.
static void list_kinds(const GlanceKeeper *keeper, Glance *glance)
{
    for (int stage = 0; stage < 3; stage++)
        for (size_t i = 0; i < keeper->kinds.count; i++) {
            const GlanceKind *kind = &keeper->kinds.items[i];
            if (kind->tasks == 0 || stage != (kind->running ? 0 : 1 + (kind->done >= kind->tasks)))
                continue;
            if (glance->kind_count++ < MOST_GLANCED)
                vec_push(&glance->kinds, *kind);
        }
}

void glance_keeper_tell(GlanceKeeper *keeper, const Summary *summary, double left_s, Bytes *bytes)
{
    if (!keeper->has_stepped)
        return;
    double joules = summary->energy.basis == BASIS_UNKNOWN ? NAN : summary->energy.total_j;
    double seconds = summary->makespan_s - keeper->told_s;
    Glance glance = {.written_unix_us = clock_unix_us(),
                     .watts = seconds > 0 ? (joules - keeper->told_j) / seconds : NAN,
                     .left_s = left_s,
                     .running = (uint32_t)keeper->running.count};
    keeper->told_s = summary->makespan_s;
    keeper->told_j = joules;
    for (uint32_t i = 0; i < keeper->cluster->node_count; i++) {
        glance.nodes_in[keeper->nodes[i].state]++;
        if (i < MOST_GLANCED)
            vec_push(&glance.nodes, keeper->nodes[i]);
    }
    list_kinds(keeper, &glance);
    list_tasks(keeper, &glance);
    list_news(keeper, &glance);
    glance_encode(&glance, bytes);
    glance_free(&glance);
}
