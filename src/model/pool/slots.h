// When the cores of one node come free, for tasks that are taken in order of their starts.
#pragma once

#include "base/containers/heap.h"

// Takes the cores that come free first, and returns when they do, but not before `from_us`. `busy` begins
// empty. A node of size 0 has room for everything.
static inline int64_t slots_take(Heap *busy, uint32_t size, uint32_t cores, int64_t from_us)
{
    while (busy->count > 0 && busy->count + cores > size) {
        int64_t free_us = heap_pop(busy).key;
        from_us = free_us > from_us ? free_us : from_us;
    }
    return from_us;
}

// Says until when the cores that were just taken are held.
static inline void slots_hold(Heap *busy, uint32_t size, uint32_t cores, int64_t until_us)
{
    for (uint32_t i = 0; i < cores && i < size; i++)
        heap_push(busy, until_us, 0);
}
