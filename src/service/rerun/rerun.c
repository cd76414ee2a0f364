#include <string.h>

#include "base/units.h"
#include "model/workflow/builder.h"
#include "service/rerun/passage.h"

#define LEAST_PAUSE_US 1000
#define MOST_TURNS 200000 // the controller tells no more priorities apart

typedef struct {
    double sum_s, count;
} Mean;

// A logged task keeps its number, and may get a pause before it and one after it.
typedef struct {
    Passages all;
    WorkflowBuilder builder;
    uint32_t *entries, *exits;
    Mean submitting, staging, releasing;
    uint32_t not_run, retried, slowed, split;
    Pairs parts; // (task, part); the first part is the task itself
} Maker;

static void count_in(Mean *mean, int64_t span_us)
{
    mean->sum_s += us_to_seconds(span_us);
    mean->count++;
}

static void set_aside(WorkflowBuilder *builder, uint32_t task, int64_t span_us)
{
    TaskNeeds *needs = &builder->workflow->graph.needs[task];
    *needs = (TaskNeeds){needs->kind, .throttle = needs->throttle, .role = ROLE_SUBFLOW,
                         .is_final = needs->is_final};
    builder_set_runtime(builder, task, us_to_seconds(span_us));
}

// Returns the pause, or the task itself if there is none.
static uint32_t add_pause(Maker *maker, uint32_t task, int64_t span_us, bool comes_before)
{
    WorkflowBuilder *builder = &maker->builder;
    if (span_us < LEAST_PAUSE_US || builder->workflow->graph.needs[task].is_final)
        return task;
    uint32_t pause = builder_add_join(builder, NO_INDEX, 0);
    if (pause == NO_INDEX)
        return task;
    builder_set_kind(builder, pause, PAUSE_KIND);
    set_aside(builder, pause, span_us);
    builder_add_edge(builder, comes_before ? pause : task, comes_before ? task : pause);
    return pause;
}

// Other users, or the want of a time of submission, leave it unknown what the task waited for.
static int64_t staging_us(const Maker *maker, const Passage *passage)
{
    return passage->ready_us == NO_TIME || maker->all.has_other_users ? 0
                                                                      : passage->start_us - passage->held_us;
}

static uint32_t count_parts(const Passages *all, uint32_t task)
{
    uint32_t size = all->own->nodes[all->passages[task].node].cores;
    return (all->logged->graph.needs[task].cores + size - 1) / size;
}

// A job that spanned nodes becomes a part for each, since a simulated task has one node.
static void split_task(Maker *maker, uint32_t task, double seconds)
{
    WorkflowBuilder *builder = &maker->builder;
    TaskNeeds needs = builder->workflow->graph.needs[task];
    uint32_t count = count_parts(&maker->all, task);
    if (count < 2)
        return;
    needs.cores /= (uint16_t)count;
    needs.gpus /= (uint16_t)count;
    needs.memory_mib /= count;
    builder->workflow->graph.needs[task] = needs;
    uint32_t entry = builder_add_join(builder, NO_INDEX, 0), exit = builder_add_join(builder, NO_INDEX, 0);
    for (uint32_t number = 1, part = task; exit != NO_INDEX && part != NO_INDEX; number++) {
        builder->workflow->graph.needs[part] = needs;
        builder_set_runtime(builder, part, seconds);
        builder_add_edge(builder, maker->entries[task] = entry, part);
        builder_add_edge(builder, part, maker->exits[task] = exit);
        vec_push(&maker->parts, (Pair){task, part});
        char *name = text_format("%s (part %u)", names_at(&maker->all.logged->task_names, task), number + 1);
        part = number < count ? builder_add_task(builder, name, NO_INDEX, 0) : NO_INDEX;
        free(name);
    }
    maker->split++;
}

static void time_task(Maker *maker, uint32_t task)
{
    const Passage *passage = &maker->all.passages[task];
    int64_t ready_us = passage_ready_us(passage);
    int64_t before_us =
        passage->ready_us == NO_TIME && maker->all.has_edges ? 0 : ready_us - passage->after_us;
    before_us = before_us > 0 ? before_us : 0;
    if (passage->node == NO_INDEX) {
        set_aside(&maker->builder, task, passage->released_us - ready_us);
    } else {
        int64_t staged_us = staging_us(maker, passage);
        int64_t after_us = passage->released_us - passage->start_us - passage->busy_us;
        double seconds = fmax(maker->all.logged->runtime_s[task], 0) +
                         us_to_seconds(staged_us + passage->busy_us - passage->success_us);
        builder_set_runtime(&maker->builder, task, seconds);
        split_task(maker, task, seconds);
        before_us += passage->start_us - passage->held_us - staged_us;
        maker->exits[task] = add_pause(maker, maker->exits[task], after_us, false);
        count_in(&maker->staging, staged_us);
        count_in(&maker->releasing, after_us > 0 ? after_us : 0);
    }
    maker->entries[task] = add_pause(maker, maker->entries[task], before_us, true);
    maker->retried += passage->busy_us > passage->success_us;
    count_in(&maker->submitting, before_us);
}

static void copy_tasks(Maker *maker)
{
    const Workflow *logged = maker->all.logged;
    const Graph *graph = &logged->graph;
    WorkflowBuilder *builder = &maker->builder;
    builder_begin(builder, logged->name, logged->format, logged->folder);
    for (uint32_t kind = 0; kind < graph->kind_count; kind++)
        names_intern(&builder->workflow->kind_names, graph->kind_names[kind]);
    for (uint32_t throttle = 0; throttle < graph->throttle_count; throttle++)
        builder_add_throttle(builder, graph->throttle_limits[throttle]);
    for (uint32_t task = 0; task < graph->task_count; task++) {
        maker->entries[task] = maker->exits[task] =
            builder_add_task(builder, names_at(&logged->task_names, task), NO_INDEX, 0);
        TaskNeeds *needs = &builder->workflow->graph.needs[task];
        *needs = graph->needs[task];
        needs->role = needs->role == ROLE_JOIN ? ROLE_JOIN : ROLE_WORK;
        if (needs->role == ROLE_WORK && maker->all.passages[task].start_us == NO_TIME) {
            set_aside(builder, task, 0);
            maker->not_run++;
        }
    }
}

static void link_as_stated(Maker *maker)
{
    const Graph *graph = &maker->all.logged->graph;
    for (uint32_t task = 0; task < graph->task_count; task++)
        if (maker->all.passages[task].start_us != NO_TIME)
            time_task(maker, task);
    for (uint32_t task = 0; task < graph->task_count; task++)
        for (uint32_t i = graph->parents.start[task]; i < graph->parents.start[task + 1]; i++)
            builder_add_edge(&maker->builder, maker->exits[graph->parents.items[i]], maker->entries[task]);
}

// Any task that had ended when another was submitted may be its parent. A chain of joins says so with as
// many edges as there are tasks.
static void link_by_time(Maker *maker)
{
    WorkflowBuilder *builder = &maker->builder;
    Heap order = passages_in_order(&maker->all), under_way = {0};
    uint32_t join = NO_INDEX;
    for (int64_t joined_us = 0; order.count > 0;) {
        HeapItem next = heap_pop(&order);
        if (under_way.count > 0 && under_way.items[0].key <= next.key) {
            uint32_t earlier = join;
            if ((join = builder_add_join(builder, NO_INDEX, 0)) == NO_INDEX)
                break;
            if (earlier != NO_INDEX)
                builder_add_edge(builder, earlier, join);
        }
        while (under_way.count > 0 && under_way.items[0].key <= next.key) {
            joined_us = under_way.items[0].key;
            builder_add_edge(builder, maker->exits[heap_pop(&under_way).value], join);
        }
        uint32_t task = (uint32_t)next.value;
        maker->all.passages[task].after_us = joined_us;
        time_task(maker, task);
        if (join != NO_INDEX)
            builder_add_edge(builder, join, maker->entries[task]);
        heap_push(&under_way, maker->all.passages[task].released_us, task);
    }
    vec_free(&order);
    vec_free(&under_way);
}

// On a shared node a task's load also stands for its share of the idle draw.
static void set_loads(const Maker *maker, Workflow *workflow, bool shares_nodes)
{
    const Graph *graph = &maker->all.logged->graph;
    workflow->loads = ARENA_NEW(&workflow->arena, float, workflow->graph.task_count);
    for (uint32_t task = 0; task < graph->task_count; task++) {
        const Passage *passage = &maker->all.passages[task];
        int64_t span_us = passage_used_a_node(passage) ? staging_us(maker, passage) + passage->busy_us : 0;
        if (span_us == 0)
            continue;
        const Node *node = &maker->all.own->nodes[passage->node];
        double idle = shares_nodes && node->busy_watts > 0 ? node->idle_watts / node->busy_watts : 0;
        double reserved_s = graph->needs[task].cores * us_to_seconds(passage->busy_us);
        workflow->loads[task] = (float)fmin(
            (idle * reserved_s + (1 - idle) * passage->load_s) / us_to_seconds(span_us), UINT16_MAX);
    }
}

static void share_among_parts(const Maker *maker, Rerun *rerun)
{
    Workflow *workflow = rerun->workflow;
    for (const Pair *part = maker->parts.items; part && part < maker->parts.items + maker->parts.count;
         part++) {
        if (part->item == part->list)
            workflow->loads[part->list] /= (float)count_parts(&maker->all, part->list);
        workflow->loads[part->item] = workflow->loads[part->list];
        rerun->turns[part->item] = rerun->turns[part->list];
    }
}

static int32_t *find_turns(const Passages *all, uint32_t count)
{
    Heap order = {0};
    for (uint32_t task = 0; task < all->logged->graph.task_count; task++)
        if (passage_used_a_node(&all->passages[task]))
            heap_push(&order, all->passages[task].held_us, task);
    int32_t *turns = NEW(int32_t, count);
    for (size_t share = order.count / MOST_TURNS + 1; order.count > 0;) {
        int32_t turn = (int32_t)(order.count / share);
        turns[heap_pop(&order).value] = turn;
    }
    vec_free(&order);
    return turns;
}

static Shown show_mean(Mean mean)
{
    return units_show(mean.count > 0 ? mean.sum_s / mean.count : 0, QUANTITY_SECONDS);
}

static void give_account(const Maker *maker, Text *text)
{
    if (!maker->all.has_edges)
        text_add(text,
                 "The log has no edges, so a safe order was inferred from its times: each task waits for all "
                 "that had ended when it was submitted.\n");
    text_add_format(
        text,
        "As in the log, a task takes on average %s to be submitted, %s to be staged, and %s after its end.\n",
        show_mean(maker->submitting).text, show_mean(maker->staging).text, show_mean(maker->releasing).text);
    if (maker->slowed)
        text_add_format(text, "Tasks that are slower the more others are staging: %u.\n", maker->slowed);
    if (maker->retried)
        text_add_format(text, "Tasks whose failed or unfinished attempts count as part of their time: %u.\n",
                        maker->retried);
    if (maker->split)
        text_add_format(text, "Jobs that spanned nodes, and whose parts may start apart here: %u.\n",
                        maker->split);
    if (maker->not_run)
        text_add_format(text, "Tasks that did not run in the log, and take no time here: %u.\n",
                        maker->not_run);
}

static int make(Maker *maker, Rerun *rerun, bool shares_nodes, Error *error)
{
    copy_tasks(maker);
    (maker->all.has_edges ? link_as_stated : link_by_time)(maker);
    Workflow *workflow = rerun->workflow = builder_finish(&maker->builder);
    if (workflow->problems.counts[PROBLEM_BROKEN] > 0)
        return error_set(error, ERROR_INPUT,
                         "with its waits, the run has more than %d tasks, which is too many to simulate",
                         MOST_TASKS);
    set_loads(maker, workflow, shares_nodes);
    Crowding *crowding = ARENA_NEW(&workflow->arena, Crowding, workflow->graph.task_count);
    maker->slowed = crowding_learn(&maker->all, crowding);
    workflow->crowding = maker->slowed ? crowding : NULL;
    rerun->turns = find_turns(&maker->all, workflow->graph.task_count);
    share_among_parts(maker, rerun);
    give_account(maker, &rerun->account);
    return 0;
}

int rerun_make(Rerun *rerun, StoredRun *run, const Workflow *logged, const Cluster *own, bool shares_nodes,
               Error *error)
{
    const char *order = stored_text(run, "order");
    Maker maker = {
        .all = {logged, own, order && strcmp(order, "stated") == 0, stored_number(run, "shared_queue") > 0,
                NULL},
        .entries = NEW(uint32_t, logged->graph.task_count),
        .exits = NEW(uint32_t, logged->graph.task_count),
    };
    int result = passages_read(&maker.all, run, error) < 0 ? -1 : make(&maker, rerun, shares_nodes, error);
    free(maker.all.passages);
    free(maker.entries);
    free(maker.exits);
    vec_free(&maker.parts);
    return result;
}

void rerun_share_nodes(Cluster *cluster)
{
    for (Node *node = cluster->nodes; node < cluster->nodes + cluster->node_count; node++) {
        node->idle_watts = node->off_watts = 0;
        node->curve_count = node->step_count = 0;
        node->never_off = true;
        node->may_switch = false;
    }
}
