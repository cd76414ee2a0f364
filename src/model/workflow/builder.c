#include "model/workflow/builder.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "model/workflow/order.h"

enum {
    MOST_DIRECT_EDGES_A_NAME = 4
};

void builder_begin(WorkflowBuilder *builder, const char *name, const char *format, const char *folder)
{
    Workflow *workflow = NEW(Workflow, 1);
    workflow->name = arena_copy_text(&workflow->arena, name);
    workflow->format = arena_copy_text(&workflow->arena, format);
    workflow->folder = arena_copy_text(&workflow->arena, folder);
    *builder = (WorkflowBuilder){.workflow = workflow};
}

uint32_t builder_source(WorkflowBuilder *builder, const char *path)
{
    return names_intern(&builder->workflow->sources, path);
}

static bool within_limit(WorkflowBuilder *builder, size_t count, size_t limit, const char *what)
{
    if (count < limit)
        return true;
    if (!builder->past_limit)
        problems_add(&builder->workflow->problems, PROBLEM_BROKEN, workflow_place(builder->workflow, 0),
                     "the workflow has more than %zu %s, which is the limit", limit, what);
    builder->past_limit = true;
    return false;
}

uint32_t builder_add_task(WorkflowBuilder *builder, const char *name, uint32_t source, uint32_t line)
{
    Workflow *workflow = builder->workflow;
    Graph *graph = &workflow->graph;
    if (!within_limit(builder, graph->task_count, MOST_TASKS, "tasks"))
        return NO_INDEX;
    uint32_t task = names_intern(&workflow->task_names, name);
    if (task < graph->task_count) {
        Place first = workflow_place(workflow, task);
        Place here = {first.file ? names_at(&workflow->sources, source) : NULL, line};
        problems_add(&workflow->problems, PROBLEM_BROKEN, here,
                     "the name '%s' is taken by an earlier task, at line %u", name, first.line);
        return NO_INDEX;
    }
    if (task == builder->task_capacity) {
        builder->task_capacity = task < MOST_TASKS / 2 ? task + task / 2 + 16 : MOST_TASKS;
        workflow->tasks = memory_resize(workflow->tasks, builder->task_capacity, sizeof(Task));
        graph->needs = memory_resize(graph->needs, builder->task_capacity, sizeof(TaskNeeds));
    }
    workflow->tasks[task] = (Task){.source = source, .line = line};
    graph->needs[task] = (TaskNeeds){.kind = NO_INDEX, .throttle = NO_INDEX, .cores = 1};
    return graph->task_count++;
}

uint32_t builder_add_join(WorkflowBuilder *builder, uint32_t source, uint32_t line)
{
    Workflow *workflow = builder->workflow;
    char name[32];
    uint32_t number = workflow->graph.task_count;
    do
        snprintf(name, sizeof name, "(join %u)", number++);
    while (names_find(&workflow->task_names, name) != NO_INDEX);
    uint32_t join = builder_add_task(builder, name, source, line);
    if (join != NO_INDEX)
        workflow->graph.needs[join].role = ROLE_JOIN;
    return join;
}

void builder_set_kind(WorkflowBuilder *builder, uint32_t task, const char *kind)
{
    builder->workflow->graph.needs[task].kind = names_intern(&builder->workflow->kind_names, kind);
}

void builder_set_command(WorkflowBuilder *builder, uint32_t task, const char *command, size_t size,
                         uint32_t word_count)
{
    Workflow *workflow = builder->workflow;
    builder->command_bytes += size;
    workflow->tasks[task].command = arena_copy_bytes(&workflow->arena, command, size - 1);
    workflow->tasks[task].word_count = word_count;
}

static void extend(Numbers *numbers, size_t count)
{
    while (numbers->count < count)
        vec_push(numbers, NAN);
}

void builder_set_runtime(WorkflowBuilder *builder, uint32_t task, double seconds)
{
    extend(&builder->runtime_s, (size_t)task + 1);
    builder->runtime_s.items[task] = seconds;
}

uint32_t builder_add_throttle(WorkflowBuilder *builder, uint32_t limit)
{
    vec_push(&builder->throttle_limits, limit);
    return (uint32_t)builder->throttle_limits.count - 1;
}

static void add_pair(WorkflowBuilder *builder, Pairs *pairs, Pair pair)
{
    if (within_limit(builder, pairs->count, MOST_LINKS, pairs == &builder->edges ? "edges" : "uses of files"))
        vec_push(pairs, pair);
}

void builder_add_edge(WorkflowBuilder *builder, uint32_t parent, uint32_t child)
{
    add_pair(builder, &builder->edges, (Pair){child, parent});
}

void builder_add_edges(WorkflowBuilder *builder, const Indices *parents, const Indices *children)
{
    if (parents->count * children->count <= MOST_DIRECT_EDGES_A_NAME * (parents->count + children->count)) {
        for (size_t i = 0; i < children->count; i++)
            for (size_t j = 0; j < parents->count; j++)
                builder_add_edge(builder, parents->items[j], children->items[i]);
        return;
    }
    const Task *first = &builder->workflow->tasks[children->items[0]];
    uint32_t join = builder_add_join(builder, first->source, first->line);
    if (join == NO_INDEX)
        return;
    for (size_t i = 0; i < parents->count; i++)
        builder_add_edge(builder, parents->items[i], join);
    for (size_t i = 0; i < children->count; i++)
        builder_add_edge(builder, join, children->items[i]);
}

uint32_t builder_file(WorkflowBuilder *builder, const char *name)
{
    return names_intern(&builder->workflow->file_names, name);
}

void builder_set_file_bytes(WorkflowBuilder *builder, uint32_t file, double bytes)
{
    extend(&builder->file_bytes, (size_t)file + 1);
    builder->file_bytes.items[file] = bytes;
}

void builder_add_input(WorkflowBuilder *builder, uint32_t task, uint32_t file)
{
    add_pair(builder, &builder->inputs, (Pair){task, file});
}

void builder_add_output(WorkflowBuilder *builder, uint32_t task, uint32_t file)
{
    add_pair(builder, &builder->outputs, (Pair){task, file});
}

// Groups the items by list, in the order given, or the lists by item if `reversed`.
static Lists group(const Pairs *pairs, uint32_t list_count, bool reversed)
{
    Lists lists = {NEW(uint32_t, (size_t)list_count + 2), NEW(uint32_t, pairs->count)};
    for (size_t i = 0; i < pairs->count; i++)
        lists.start[(reversed ? pairs->items[i].item : pairs->items[i].list) + 2]++;
    for (uint32_t list = 0; list < list_count; list++)
        lists.start[list + 2] += lists.start[list + 1];
    for (size_t i = 0; i < pairs->count; i++) {
        Pair pair = pairs->items[i];
        lists.items[lists.start[(reversed ? pair.item : pair.list) + 1]++] = reversed ? pair.list : pair.item;
    }
    return lists;
}

static void drop_repeats(Lists *lists, uint32_t list_count, uint32_t item_count)
{
    uint32_t *last_list = NEW(uint32_t, item_count), kept = 0;
    for (uint32_t list = 0, at = 0; list < list_count; list++) {
        for (; at < lists->start[list + 1]; at++) {
            uint32_t item = lists->items[at];
            if (last_list[item] != list + 1)
                lists->items[kept++] = item;
            last_list[item] = list + 1;
        }
        lists->start[list + 1] = kept;
    }
    free(last_list);
    lists->items = memory_resize(lists->items, kept, sizeof *lists->items);
}

static Lists take_lists(Pairs *pairs, uint32_t list_count, uint32_t item_count)
{
    Lists lists = group(pairs, list_count, false);
    vec_free(pairs);
    drop_repeats(&lists, list_count, item_count);
    return lists;
}

// Each list of the result ascends.
static Lists transpose(const Lists *lists, uint32_t count)
{
    Lists turned = {NEW(uint32_t, (size_t)count + 2), NEW(uint32_t, lists->start[count])};
    for (uint32_t i = 0; i < lists->start[count]; i++)
        turned.start[lists->items[i] + 2]++;
    for (uint32_t list = 0; list < count; list++)
        turned.start[list + 2] += turned.start[list + 1];
    for (uint32_t list = 0; list < count; list++)
        for (uint32_t i = lists->start[list]; i < lists->start[list + 1]; i++)
            turned.items[turned.start[lists->items[i] + 1]++] = list;
    return turned;
}

static void free_lists(Lists *lists)
{
    free(lists->start);
    free(lists->items);
}

// A reader that also writes the file changes it in place, and is not put after the other writers.
static void link_shared_file(WorkflowBuilder *builder, const Indices *writers, Indices *readers, bool *writes)
{
    size_t kept = 0;
    for (size_t i = 0; i < writers->count; i++)
        writes[writers->items[i]] = true;
    for (size_t i = 0; i < readers->count; i++)
        if (!writes[readers->items[i]])
            readers->items[kept++] = readers->items[i];
    for (size_t i = 0; i < writers->count; i++)
        writes[writers->items[i]] = false;
    readers->count = kept;
    builder_add_edges(builder, writers, readers);
}

static Indices list_view(const Lists *lists, uint32_t list)
{
    return (Indices){.items = lists->items + lists->start[list], .count = lists_length(lists, list)};
}

void builder_link_files(WorkflowBuilder *builder, FileLinking linking)
{
    uint32_t file_count = (uint32_t)builder->workflow->file_names.list.count;
    uint32_t task_count = builder->workflow->graph.task_count;
    Lists all_writers = group(&builder->outputs, file_count, true);
    Lists all_readers = group(&builder->inputs, file_count, true);
    drop_repeats(&all_writers, file_count, task_count);
    bool *writes = NEW(bool, task_count);
    for (uint32_t file = 0; file < file_count; file++) {
        Indices writers = list_view(&all_writers, file), readers = list_view(&all_readers, file);
        if (writers.count > 1 && (linking & LINK_SHARED_WRITERS))
            link_shared_file(builder, &writers, &readers, writes);
        for (size_t i = 0; writers.count == 1 && i < readers.count; i++)
            if (readers.items[i] != writers.items[0] || (linking & LINK_SELF))
                builder_add_edge(builder, writers.items[0], readers.items[i]);
    }
    free(writes);
    free_lists(&all_writers);
    free_lists(&all_readers);
}

static double *take_numbers(Numbers *numbers, size_t count)
{
    if (numbers->count)
        extend(numbers, count);
    return numbers->items;
}

static void complete_needs(WorkflowBuilder *builder)
{
    Workflow *workflow = builder->workflow;
    Graph *graph = &workflow->graph;
    for (uint32_t task = 0; task < graph->task_count; task++) {
        TaskNeeds *needs = &graph->needs[task];
        if (needs->role != ROLE_WORK)
            needs->cores = 0;
        if (needs->kind == NO_INDEX)
            builder_set_kind(builder, task,
                             needs->role == ROLE_JOIN ? "(join)" : names_at(&workflow->task_names, task));
    }
    graph->kind_count = (uint32_t)workflow->kind_names.list.count;
    graph->kind_names = workflow->kind_names.list.items;
    graph->throttle_count = (uint32_t)builder->throttle_limits.count;
    graph->throttle_limits = builder->throttle_limits.items;
}

Workflow *builder_finish(WorkflowBuilder *builder)
{
    Workflow *workflow = builder->workflow;
    Graph *graph = &workflow->graph;
    uint32_t count = graph->task_count, file_count = (uint32_t)workflow->file_names.list.count;
    complete_needs(builder);
    workflow->runtime_s = take_numbers(&builder->runtime_s, count);
    workflow->file_bytes = take_numbers(&builder->file_bytes, file_count);
    workflow->inputs = take_lists(&builder->inputs, count, file_count);
    workflow->outputs = take_lists(&builder->outputs, count, file_count);
    Lists unsorted = take_lists(&builder->edges, count, count);
    graph->children = transpose(&unsorted, count);
    free_lists(&unsorted);
    graph->parents = transpose(&graph->children, count);
    workflow_find_order(workflow);
    *builder = (WorkflowBuilder){0};
    return workflow;
}

void builder_abandon(WorkflowBuilder *builder)
{
    workflow_destroy(builder->workflow);
    vec_free(&builder->edges);
    vec_free(&builder->inputs);
    vec_free(&builder->outputs);
    vec_free(&builder->runtime_s);
    vec_free(&builder->file_bytes);
    vec_free(&builder->throttle_limits);
}
