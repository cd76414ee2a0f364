#include "format/mentions.h"

#define UNDECLARED 0x80000000U

Mention mentions_add(Mentions *mentions, const Workflow *workflow, const char *name, uint32_t line)
{
    uint32_t task = names_find(&workflow->task_names, name);
    if (task != NO_INDEX)
        return task;
    uint32_t number = names_intern(&mentions->names, name);
    if (number == mentions->lines.count) {
        vec_push(&mentions->lines, line);
        vec_push(&mentions->tasks, NO_INDEX);
    }
    return number | UNDECLARED;
}

void mentions_add_edge(Mentions *mentions, WorkflowBuilder *builder, Mention parent, Mention child)
{
    if (!((parent | child) & UNDECLARED))
        builder_add_edge(builder, parent, child);
    else
        vec_push(&mentions->edges, (Pair){child, parent});
}

void mentions_alias(Mentions *mentions, const char *name, uint32_t task)
{
    uint32_t number = names_find(&mentions->names, name);
    if (number != NO_INDEX)
        mentions->tasks.items[number] = task;
}

uint32_t mentions_task(const Mentions *mentions, Mention mention)
{
    return mention & UNDECLARED ? mentions->tasks.items[mention & ~UNDECLARED] : mention;
}

void mentions_settle(Mentions *mentions, Reading *reading)
{
    for (uint32_t number = 0; number < mentions->tasks.count; number++) {
        const char *name = names_at(&mentions->names, number);
        uint32_t task = names_find(&reading->workflow->task_names, name);
        if (task != NO_INDEX)
            mentions->tasks.items[number] = task;
        else if (mentions->tasks.items[number] == NO_INDEX)
            problems_add(reading->problems, PROBLEM_BROKEN,
                         reading_place(reading, mentions->lines.items[number]),
                         "unknown task '%s': it is named here, but never declared", name);
    }
    for (size_t i = 0; i < mentions->edges.count; i++) {
        uint32_t child = mentions_task(mentions, mentions->edges.items[i].list);
        uint32_t parent = mentions_task(mentions, mentions->edges.items[i].item);
        if (child != NO_INDEX && parent != NO_INDEX)
            builder_add_edge(&reading->builder, parent, child);
    }
    vec_free(&mentions->edges);
}

void mentions_free(Mentions *mentions)
{
    names_free(&mentions->names);
    vec_free(&mentions->lines);
    vec_free(&mentions->tasks);
    vec_free(&mentions->edges);
}
