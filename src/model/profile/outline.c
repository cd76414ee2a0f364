#include "model/profile/outline.h"

#include <string.h>

static int dearest_first(const Cost *a, const Cost *b, const Routine *a_routine, const Routine *b_routine)
{
    if (a->joules != b->joules)
        return a->joules > b->joules ? -1 : 1;
    int order = strcmp(a_routine->name, b_routine->name);
    return order ? order : strcmp(a_routine->file, b_routine->file);
}

static int by_own_joules(const void *left, const void *right)
{
    const OutlineEntry *a = left, *b = right;
    return dearest_first(&a->own, &b->own, a->routine, b->routine);
}

typedef struct {
    OutlineEntry *entry;
    uint32_t size;       // the paths that start with it
    uint32_t place, end; // in the outline: its own, and that after the callees that are placed so far
} Branch;

// NO_INDEX comes first, and so every parent before its callees.
static int by_parent(const void *left, const void *right)
{
    const OutlineEntry *a = (*(Branch *const *)left)->entry, *b = (*(Branch *const *)right)->entry;
    if (a->parent != b->parent)
        return a->parent + 1 < b->parent + 1 ? -1 : 1;
    return dearest_first(&a->inclusive, &b->inclusive, a->routine, b->routine);
}

static Branch *add_up_branches(const CallTree *tree, OutlineEntry *entries, Cost *total)
{
    Branch *branches = NEW(Branch, tree->paths.count);
    for (size_t i = tree->paths.count; i-- > 0;) {
        const CallPath *path = &tree->paths.items[i];
        OutlineEntry *entry = branches[i].entry = &entries[i];
        *entry = (OutlineEntry){
            &tree->routines.items[path->routine], path->parent, 0, path->own, entry->inclusive, false};
        cost_add(&entry->inclusive, &path->own);
        cost_add(path->parent == NO_INDEX ? total : &entries[path->parent].inclusive, &entry->inclusive);
        branches[i].size++;
        if (path->parent != NO_INDEX)
            branches[path->parent].size += branches[i].size;
    }
    return branches;
}

// In place, since there may be millions.
static void move_to_places(OutlineEntry *entries, Branch *branches, size_t count)
{
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t place; (place = branches[i].place) != i;) {
            OutlineEntry displaced = entries[place];
            entries[place] = entries[i];
            entries[i] = displaced;
            branches[i].place = branches[place].place;
            branches[place].place = place;
        }
}

static void list_paths(Outline *outline)
{
    size_t count = outline->paths.count = outline->tree.paths.count;
    vec_reserve(&outline->paths, count);
    OutlineEntry *entries = outline->paths.items;
    for (size_t i = 0; i < count; i++)
        entries[i].inclusive = (Cost){0};
    Branch *branches = add_up_branches(&outline->tree, entries, &outline->total),
           **order = NEW(Branch *, count);
    for (size_t i = 0; i < count; i++)
        order[i] = &branches[i];
    qsort(order, count, sizeof *order, by_parent);
    Branch root = {.place = NO_INDEX};
    for (size_t i = 0; i < count; i++) {
        Branch *branch = order[i],
               *parent = branch->entry->parent == NO_INDEX ? &root : &branches[branch->entry->parent];
        branch->place = parent->end;
        branch->end = branch->place + 1;
        parent->end += branch->size;
        branch->entry->parent = parent->place;
        branch->entry->depth = parent == &root ? 0 : parent->entry->depth + 1;
    }
    move_to_places(entries, branches, count);
    free(order);
    free(branches);
}

static void list_routines(Outline *outline)
{
    const Routine *routines = outline->tree.routines.items;
    size_t count = outline->tree.routines.count;
    vec_reserve(&outline->routines, count);
    for (size_t i = 0; i < count; i++)
        vec_push(&outline->routines, (OutlineEntry){.routine = &routines[i]});
    uint32_t *open_calls = NEW(uint32_t, count), open = NO_INDEX;
    OutlineEntry *paths = outline->paths.items;
    for (uint32_t i = 0; i < outline->paths.count; open = i++) {
        for (; open != paths[i].parent; open = paths[open].parent)
            open_calls[paths[open].routine - routines]--;
        OutlineEntry *sum = &outline->routines.items[paths[i].routine - routines];
        cost_add(&sum->own, &paths[i].own);
        if (open_calls[paths[i].routine - routines]++ == 0)
            cost_add(&sum->inclusive, &paths[i].inclusive);
    }
    for (size_t i = 0; i < count; i++)
        outline->routines.items[i].resolved =
            routine_is_resolved(&routines[i], outline->routines.items[i].own.joules);
    for (size_t i = 0; i < outline->paths.count; i++)
        paths[i].resolved = outline->routines.items[paths[i].routine - routines].resolved;
    qsort(outline->routines.items, count, sizeof(OutlineEntry), by_own_joules);
    free(open_calls);
}

Outline outline_make(const CallTree *tree, int32_t rank)
{
    Outline outline = {0};
    tree_add(&outline.tree, tree, rank, false, NULL);
    list_paths(&outline);
    list_routines(&outline);
    return outline;
}

void outline_free(Outline *outline)
{
    vec_free(&outline->paths);
    vec_free(&outline->routines);
    tree_free(&outline->tree);
}
