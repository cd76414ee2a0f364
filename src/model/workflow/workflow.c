#include "model/workflow/workflow.h"

#include <string.h>

void workflow_destroy(Workflow *workflow)
{
    if (!workflow)
        return;
    Graph *graph = &workflow->graph;
    Lists *lists[] = {&graph->parents, &graph->children, &workflow->inputs, &workflow->outputs};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        free(lists[i]->start);
        free(lists[i]->items);
    }
    free(graph->needs);
    free(graph->order);
    free(graph->throttle_limits);
    free(workflow->tasks);
    free(workflow->file_bytes);
    free(workflow->runtime_s);
    names_free(&workflow->task_names);
    names_free(&workflow->kind_names);
    names_free(&workflow->file_names);
    names_free(&workflow->sources);
    problems_free(&workflow->problems);
    arena_free(&workflow->arena);
    free(workflow);
}

Place workflow_place(const Workflow *workflow, uint32_t task)
{
    const Task *declared = &workflow->tasks[task];
    if (declared->source >= workflow->sources.list.count)
        return (Place){0};
    return (Place){names_at(&workflow->sources, declared->source), declared->line};
}

uint32_t workflow_task_count(const Workflow *workflow)
{
    uint32_t count = 0;
    for (uint32_t task = 0; task < workflow->graph.task_count; task++)
        count += workflow->graph.needs[task].role != ROLE_JOIN;
    return count;
}

size_t task_command_size(const Task *task)
{
    if (!task->command)
        return 0;
    size_t size = strlen(task->command) + 1;
    for (uint32_t word = 1; word < task->word_count; word++)
        size += strlen(task->command + size) + 1;
    return size;
}

const NodeRules *task_rules(const Task *task)
{
    static const NodeRules none = {
        .job_count = 1, .refusing_status = NO_STATUS, .aborting_status = NO_STATUS, .skip_status = NO_STATUS};
    return task->setting && task->setting->rules ? task->setting->rules : &none;
}

static bool same_parents(const Lists *parents, uint32_t one, uint32_t other)
{
    size_t length = lists_length(parents, one);
    return length == lists_length(parents, other) &&
           memcmp(parents->items + parents->start[one], parents->items + parents->start[other],
                  length * sizeof *parents->items) == 0;
}

static void search_through_joins(const Graph *graph, const Lists *parents, uint32_t task,
                                 ParentSearch *search)
{
    if (!search->seen_by)
        search->seen_by = NEW(uint32_t, graph->task_count);
    else if (same_parents(parents, task, search->last))
        return; // the children of one wide join mostly follow each other
    search->last = task;
    search->found.count = 0;
    search->round++;
    vec_push(&search->joins, task);
    while (search->joins.count) {
        uint32_t child = search->joins.items[--search->joins.count];
        for (uint32_t i = parents->start[child]; i < parents->start[child + 1]; i++) {
            uint32_t parent = parents->items[i];
            if (search->seen_by[parent] == search->round)
                continue;
            search->seen_by[parent] = search->round;
            Indices *list = graph->needs[parent].role == ROLE_JOIN ? &search->joins : &search->found;
            vec_push(list, parent);
        }
    }
}

void workflow_real_parents(const Workflow *workflow, uint32_t task, ParentSearch *search)
{
    search_through_joins(&workflow->graph, &workflow->graph.parents, task, search);
}

void workflow_real_children(const Workflow *workflow, uint32_t task, ParentSearch *search)
{
    search_through_joins(&workflow->graph, &workflow->graph.children, task, search);
}

void parent_search_free(ParentSearch *search)
{
    free(search->seen_by);
    vec_free(&search->found);
    vec_free(&search->joins);
}

uint64_t workflow_edge_count(const Workflow *workflow)
{
    const Graph *graph = &workflow->graph;
    if (workflow_task_count(workflow) == graph->task_count)
        return graph->parents.start[graph->task_count];
    uint64_t count = 0;
    ParentSearch search = {0};
    for (uint32_t task = 0; task < graph->task_count; task++) {
        if (graph->needs[task].role == ROLE_JOIN)
            continue;
        workflow_real_parents(workflow, task, &search);
        count += search.found.count;
    }
    parent_search_free(&search);
    return count;
}
