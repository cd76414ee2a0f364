#include "engine/batch/finder.h"

uint32_t finder_get(Finder *finder, uint64_t first, uint64_t second)
{
    return pairs_have(&finder->keys, first, second)
               ? finder->places.items[pairs_intern(&finder->keys, first, second)]
               : NO_INDEX;
}

void finder_move(Finder *finder, uint64_t first, uint64_t second, uint32_t from, uint32_t to)
{
    uint32_t key = pairs_intern(&finder->keys, first, second);
    if (key == finder->places.count)
        vec_push(&finder->places, NO_INDEX);
    if (finder->places.items[key] == from)
        finder->places.items[key] = to;
}

void finder_free(Finder *finder)
{
    pairs_free(&finder->keys);
    vec_free(&finder->places);
}
