#include "model/profile/call_tree.h"

#include <string.h>

uint32_t tree_routine(CallTree *tree, const char *name, const char *file)
{
    uint32_t name_number = names_intern(&tree->texts, name), file_number = names_intern(&tree->texts, file);
    uint32_t routine = pairs_intern(&tree->routine_keys, name_number, file_number);
    if (routine == tree->routines.count)
        vec_push(&tree->routines,
                 (Routine){names_at(&tree->texts, name_number), names_at(&tree->texts, file_number), 0});
    return routine;
}

uint32_t tree_path(CallTree *tree, uint32_t parent, uint32_t routine, int32_t rank)
{
    if (parent != NO_INDEX && tree->paths.items[parent].routine == routine)
        return parent;
    uint32_t path = pairs_intern(&tree->path_keys, (uint64_t)parent << 32 | routine, (uint32_t)rank);
    if (path == tree->paths.count)
        vec_push(&tree->paths, (CallPath){parent, routine, .rank = rank});
    return path;
}

uint32_t tree_remainder(CallTree *tree, const char *name)
{
    return tree_path(tree, NO_INDEX, tree_routine(tree, name, ""), UNRANKED);
}

void cost_add(Cost *sum, const Cost *other)
{
    sum->calls += other->calls;
    sum->seconds += other->seconds;
    sum->joules += other->joules;
    sum->flops += other->flops;
    sum->bytes += other->bytes;
    sum->events += other->events;
    for (size_t i = 0; i < MOST_PARTS; i++)
        sum->parts_j[i] += other->parts_j[i];
}

static Cost with_parts_moved(const Cost *cost, const uint32_t *parts)
{
    Cost moved = *cost;
    memset(moved.parts_j, 0, sizeof moved.parts_j);
    for (size_t i = 0; i < MOST_PARTS; i++)
        if (parts[i] < MOST_PARTS)
            moved.parts_j[parts[i]] += cost->parts_j[i];
    return moved;
}

// A routine is taken to draw alike on all its paths, so each brings its share of the interval.
void tree_add(CallTree *sum, const CallTree *other, int32_t rank, bool keeps_ranks, const uint32_t *parts)
{
    uint32_t *places = NEW(uint32_t, other->paths.count);
    double *whole_j = NEW(double, other->routines.count);
    for (size_t i = 0; i < other->paths.count; i++)
        whole_j[other->paths.items[i].routine] += other->paths.items[i].own.joules;
    for (size_t i = 0; i < other->paths.count; i++) {
        const CallPath *path = &other->paths.items[i];
        if (rank != ALL_RANKS && path->rank != rank)
            continue;
        const Routine *given = &other->routines.items[path->routine];
        uint32_t routine = tree_routine(sum, given->name, given->file);
        if (path->own.joules > 0)
            sum->routines.items[routine].margin_j +=
                given->margin_j * path->own.joules / whole_j[path->routine];
        places[i] = tree_path(sum, path->parent == NO_INDEX ? NO_INDEX : places[path->parent], routine,
                              keeps_ranks ? path->rank : UNRANKED);
        Cost cost = parts ? with_parts_moved(&path->own, parts) : path->own;
        cost_add(&sum->paths.items[places[i]].own, &cost);
    }
    free(whole_j);
    free(places);
}

void tree_scale_energy(CallTree *tree, double factor)
{
    for (size_t i = 0; i < tree->routines.count; i++)
        tree->routines.items[i].margin_j *= factor;
    for (size_t i = 0; i < tree->paths.count; i++) {
        Cost *cost = &tree->paths.items[i].own;
        cost->joules *= factor;
        for (size_t part = 0; part < MOST_PARTS; part++)
            cost->parts_j[part] *= factor;
    }
}

void tree_free(CallTree *tree)
{
    vec_free(&tree->routines);
    vec_free(&tree->paths);
    names_free(&tree->texts);
    pairs_free(&tree->routine_keys);
    pairs_free(&tree->path_keys);
}

bool routine_is_resolved(const Routine *routine, double own_j)
{
    return own_j > 0 && routine->margin_j <= RESOLVED_WITHIN * own_j;
}
