// Finds the items of an unordered list by a pair of numbers, so that no event costs a search. A zeroed Finder
// is empty.
#pragma once

#include "base/containers/pair_numbers.h"
#include "base/containers/vec.h"
#include "base/index.h"

typedef struct {
    PairNumbers keys;
    VEC(uint32_t) places; // for each key
} Finder;

// The item's place in its list, or NO_INDEX.
uint32_t finder_get(Finder *finder, uint64_t first, uint64_t second);
// NO_INDEX stands for outside the list. Nothing changes unless the key was at `from`, so of several items
// with one key the first keeps it.
void finder_move(Finder *finder, uint64_t first, uint64_t second, uint32_t from, uint32_t to);
void finder_free(Finder *finder);
