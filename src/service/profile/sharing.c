#include "service/profile/sharing.h"

Sharer sharer_create(const Sightings *sightings, Objects *objects, CallTree *tree)
{
    const CallTree *seen = &sightings->tree;
    Sharer sharer = {tree, .routines = NEW(uint32_t, seen->paths.count),
                     .paths = NEW(uint32_t, seen->paths.count)};
    uint32_t *named = NEW(uint32_t, seen->routines.count);
    for (size_t i = 0; i < seen->routines.count; i++)
        named[i] = objects_name_routine(objects, &seen->routines.items[i], tree);
    for (size_t i = 0; i < seen->paths.count; i++) {
        const CallPath *path = &seen->paths.items[i];
        sharer.routines[i] = named[path->routine];
        sharer.paths[i] = tree_path(tree, path->parent == NO_INDEX ? NO_INDEX : sharer.paths[path->parent],
                                    sharer.routines[i], path->rank);
        cost_add(&tree->paths.items[sharer.paths[i]].own, &path->own);
    }
    free(named);
    sharer.scene = (Scene){&sightings->timeline, sharer.routines, (uint32_t)seen->paths.count,
                           (uint32_t)tree->routines.count, 0};
    return sharer;
}

void sharer_free(Sharer *sharer)
{
    free(sharer->routines);
    free(sharer->paths);
}

static void add_joules(Sharer *sharer, const Supply *supply, uint32_t path, double joules)
{
    Cost *cost = &sharer->tree->paths.items[path].own;
    if (supply->counted)
        cost->joules += joules;
    if (supply->part != NO_INDEX)
        cost->parts_j[supply->part] += joules;
}

void sharer_set_aside(Sharer *sharer, const Supply *supply, const char *name, double joules)
{
    if (joules <= 0)
        return;
    uint32_t path = tree_remainder(sharer->tree, name);
    add_joules(sharer, supply, path, joules);
    sharer->tree->routines.items[sharer->tree->paths.items[path].routine].margin_j = NAN;
}

// Channels share their samples, and so their errors: the margins add up.
void sharer_add(Sharer *sharer, const Supply *supply, Attribution attribution)
{
    for (uint32_t i = 0; i < sharer->scene.path_count; i++)
        add_joules(sharer, supply, sharer->paths[i], attribution.path_j[i]);
    for (uint32_t i = 0; supply->counted && i < sharer->scene.subject_count; i++)
        sharer->tree->routines.items[i].margin_j += attribution.verdicts[i].margin_j;
    sharer_set_aside(sharer, supply, OTHER_PROCESSES, attribution.others_j);
    attribution_free(&attribution);
}
