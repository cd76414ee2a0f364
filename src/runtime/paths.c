// Each thread's tree of call paths and regions, and the table that finds a child from its parent.
#include "runtime/runtime.h"

enum {
    SLOTS_AN_EDGE = 4,
    FORGOTTEN_KEY = 1,
};

Edges *edges_create(size_t slots)
{
    Edges *edges = guest_map(sizeof(Edges) + slots * sizeof(Edge));
    if (edges)
        edges->mask = slots - 1;
    return edges;
}

static void edges_put(Edges *edges, Edge edge)
{
    size_t at = edge_slot(edges, edge.from, edge.key);
    while (edges->slots[at].from)
        at = (at + 1) & edges->mask;
    edges->slots[at] = edge;
    edges->count++;
}

static void add_edge(Thread *thread, Edge edge)
{
    const Edges *old = thread->edges;
    if (old->count * SLOTS_AN_EDGE > old->mask) {
        Edges *grown = edges_create(4 * (old->mask + 1));
        if (!grown)
            return;
        for (size_t i = 0; i <= old->mask; i++)
            if (old->slots[i].from && old->slots[i].key != FORGOTTEN_KEY)
                edges_put(grown, old->slots[i]);
        local.edges = thread->edges = grown;
    }
    edges_put(thread->edges, edge);
}

static Cell *make_cell(const Cell *from, uintptr_t key, const char *name, bool repeat)
{
    const Mapping *mapping = name ? NULL : mapping_at(key);
    uint32_t text = name ? cells_add_text(name) : mapping ? mapping->text : 0;
    Cell *cell = cells_take(1);
    if (!cell)
        return NULL;
    cell->parent = (uint32_t)(from - cells);
    cell->path.text = text;
    cell->path.repeat = repeat;
    cell->path.offset = mapping ? key - mapping->start + mapping->offset : key;
    cell->path.key = key;
    cell->kind = name ? CELL_REGION : CELL_CALL;
    return cell;
}

// Recursion leads back to an earlier cell, unless that would drop a function from the path: a, b, a, b is
// folded to a, b, but a, b, a is not folded to a, since b is still running. So depth costs no cells.
Cell *path_extend(Cell *from, uintptr_t key, const char *name)
{
    Cell *to = edges_find(local.edges, from, key);
    if (to || from == &local.cell[1])
        return to ? to : from;
    bool may_fold = true;
    for (to = from; to->kind != CELL_THREAD && to->path.key != key; to = &cells[to->parent])
        may_fold &= to->path.repeat != 0;
    if (to->kind == CELL_THREAD || !may_fold)
        to = make_cell(from, key, name, to->kind != CELL_THREAD);
    if (!to)
        to = &local.cell[1];
    add_edge(local.thread, (Edge){from, key, to});
    return to;
}

// Other threads may be searching their tables meanwhile, so no slot is emptied.
void paths_forget(uintptr_t start, uintptr_t end)
{
    for (Thread *thread = threads; thread; thread = thread->next)
        for (Edge *edge = thread->edges->slots; edge <= thread->edges->slots + thread->edges->mask; edge++)
            if (edge->key >= start && edge->key < end)
                edge->key = FORGOTTEN_KEY;
}
