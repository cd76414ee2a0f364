#include "base/text.h"
#include "base/utf8.h"
#include "format/workflow_writer.h"

enum {
    COLOURS = 12 // in the scheme
};

// A doubled backslash keeps Graphviz from reading \N and its like, and &amp; from reading an entity.
static void add_name(Text *text, const char *name)
{
    text_add_char(text, '"');
    for (size_t length; *name; name += length ? length : 1) {
        length = utf8_length(name);
        if (*name == '"' || *name == '\\')
            text_add_char(text, '\\');
        if (!length || (unsigned char)*name < ' ')
            text_add_format(text, "\\\\x%02x", (unsigned char)*name);
        else
            text_add_bytes(text, name, length);
        if (*name == '&')
            text_add(text, "amp;");
    }
    text_add_char(text, '"');
}

void dot_write(const Workflow *workflow, FILE *file)
{
    const Graph *graph = &workflow->graph;
    Text pending = {0}, *text = &pending;
    ParentSearch search = {0};
    text_add(text, "digraph ");
    add_name(text, workflow->name);
    text_add(text, " {\n  node [shape=box, style=\"rounded,filled\", colorscheme=set312];\n");
    for (uint32_t task = 0; task < graph->task_count && text_drain(text, file); task++) {
        if (graph->needs[task].role == ROLE_JOIN)
            continue;
        text_add(text, "  ");
        add_name(text, names_at(&workflow->task_names, task));
        text_add_format(text, " [fillcolor=%u];\n", graph->needs[task].kind % COLOURS + 1);
    }
    for (uint32_t task = 0; task < graph->task_count && text_drain(text, file); task++) {
        if (graph->needs[task].role == ROLE_JOIN)
            continue;
        workflow_real_parents(workflow, task, &search);
        for (size_t i = 0; i < search.found.count; i++) {
            text_add(text, "  ");
            add_name(text, names_at(&workflow->task_names, search.found.items[i]));
            text_add(text, " -> ");
            add_name(text, names_at(&workflow->task_names, task));
            text_add(text, ";\n");
        }
    }
    text_add(text, "}\n");
    text_drain(text, file);
    vec_free(text);
    parent_search_free(&search);
}
