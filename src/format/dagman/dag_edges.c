// PARENT ... CHILD ..., and CONNECT between the pins of two splices.
#include <string.h>

#include "format/dagman/dag.h"

static const Splice *find_splice(const Dag *dag, const char *name)
{
    uint32_t number = names_find(&dag->scope->splice_names, name);
    return number == NO_INDEX ? NULL : &dag->scope->splices.items[number];
}

// A splice stands for its last nodes as a parent, and for its first as a child.
static void add_nodes(Dag *dag, const char *name, Indices *list)
{
    const Splice *splice = find_splice(dag, name);
    if (splice) {
        const Indices *ends = list == &dag->parents ? &splice->terminal : &splice->initial;
        dag->applications += ends->count;
        for (size_t i = 0; i < ends->count && dag->applications <= MOST_APPLICATIONS; i++)
            vec_push(list, ends->items[i]);
        return;
    }
    uint32_t task = dag_find_node(dag, name);
    if (task != NO_INDEX && dag->reading->workflow->graph.needs[task].is_final)
        DAG_NOTE(dag, PROBLEM_BROKEN, "the FINAL node '%s' cannot be a parent or a child", name);
    else if (task != NO_INDEX)
        vec_push(list, task);
}

static void link_nodes(Dag *dag)
{
    if (!dag->parents.count || !dag->children.count)
        return;
    for (size_t i = 0; i < dag->parents.count; i++)
        dag->nodes.items[dag->parents.items[i]].has_child = true;
    for (size_t i = 0; i < dag->children.count; i++)
        dag->nodes.items[dag->children.items[i]].has_parent = true;
    builder_add_edges(&dag->reading->builder, &dag->parents, &dag->children);
}

bool dag_read_parents(Dag *dag, char *rest)
{
    Indices *list = &dag->parents;
    size_t names = 0, parent_names = 0;
    dag->parents.count = dag->children.count = 0;
    for (const char *word; (word = lines_word(&rest));) {
        if ((*word | 0x20) == 'c' && list == &dag->parents && strcasecmp(word, "CHILD") == 0) {
            list = &dag->children;
            parent_names = names;
        } else {
            add_nodes(dag, word, list);
            names++;
        }
    }
    link_nodes(dag);
    return parent_names > 0 && names > parent_names;
}

static void add_pinned(const Splice *splice, bool is_input, uint32_t number, Indices *list)
{
    list->count = 0;
    for (size_t i = 0; i < splice->pins.count; i++)
        if (splice->pins.items[i].is_input == is_input && splice->pins.items[i].number == number)
            vec_push(list, splice->pins.items[i].task);
}

bool dag_read_connect(Dag *dag, char *rest)
{
    const char *from_name = lines_word(&rest), *to_name = lines_word(&rest);
    const Splice *from = to_name ? find_splice(dag, from_name) : NULL,
                 *to = to_name ? find_splice(dag, to_name) : NULL;
    if (!from || !to || *rest)
        return false;
    for (uint32_t number = 1; dag->applications <= MOST_APPLICATIONS; number++) {
        add_pinned(from, false, number, &dag->parents);
        add_pinned(to, true, number, &dag->children);
        dag->applications += (from->pins.count + to->pins.count) / 64;
        if (!dag->parents.count != !dag->children.count || (number == 1 && !dag->parents.count))
            DAG_NOTE(dag, PROBLEM_BROKEN, "pin %u needs a PIN_OUT in '%s' and a PIN_IN in '%s'", number,
                     from_name, to_name);
        if (!dag->parents.count || !dag->children.count)
            break;
        link_nodes(dag);
    }
    return true;
}
