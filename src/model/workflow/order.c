#include "model/workflow/order.h"

#include "base/text.h"

enum {
    MOST_SHOWN = 12
};

// A task that still waits has a parent that still waits. A longer cycle says more than a task's own edge.
static uint32_t waiting_parent(const Graph *graph, const uint32_t *waits, uint32_t task)
{
    for (uint32_t i = graph->parents.start[task]; i < graph->parents.start[task + 1]; i++)
        if (waits[graph->parents.items[i]] && graph->parents.items[i] != task)
            return graph->parents.items[i];
    return task;
}

static void note_cycle(Workflow *workflow, const uint32_t *waits)
{
    const Graph *graph = &workflow->graph;
    bool *visited = NEW(bool, graph->task_count);
    uint32_t start = 0;
    while (!waits[start])
        start++;
    for (; !visited[start]; start = waiting_parent(graph, waits, start))
        visited[start] = true;
    free(visited);

    Indices backwards = {0};
    uint32_t task = start;
    do {
        task = waiting_parent(graph, waits, task);
        if (names_at(&workflow->task_names, task)[0] != '(' || graph->needs[task].role != ROLE_JOIN)
            vec_push(&backwards, task);
    } while (task != start);
    if (backwards.count == 0)
        vec_push(&backwards, start);

    Text text = {0};
    for (size_t i = 0; i < backwards.count && i < MOST_SHOWN; i++)
        text_add_format(&text, "%.80s -> ",
                        names_at(&workflow->task_names, backwards.items[backwards.count - 1 - i]));
    if (backwards.count > MOST_SHOWN)
        text_add_format(&text, "(%zu more) -> ", backwards.count - MOST_SHOWN);
    uint32_t first = backwards.items[backwards.count - 1];
    problems_add(&workflow->problems, PROBLEM_BROKEN, workflow_place(workflow, first),
                 "these tasks wait for each other in a cycle: %s%.80s", text_string(&text),
                 names_at(&workflow->task_names, first));
    vec_free(&text);
    vec_free(&backwards);
}

void workflow_find_order(Workflow *workflow)
{
    Graph *graph = &workflow->graph;
    uint32_t *waits = NEW(uint32_t, graph->task_count), *order = NEW(uint32_t, graph->task_count), placed = 0;
    for (uint32_t task = 0; task < graph->task_count; task++) {
        waits[task] = lists_length(&graph->parents, task);
        if (!waits[task])
            order[placed++] = task;
    }
    for (uint32_t next = 0; next < placed; next++)
        for (uint32_t i = graph->children.start[order[next]]; i < graph->children.start[order[next] + 1]; i++)
            if (--waits[graph->children.items[i]] == 0)
                order[placed++] = graph->children.items[i];
    if (placed == graph->task_count) {
        graph->order = order;
    } else {
        note_cycle(workflow, waits);
        free(order);
    }
    free(waits);
}
