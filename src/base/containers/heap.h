// A priority queue: least key first, and least value among equal keys. A zeroed Heap is empty.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/containers/vec.h"

typedef struct {
    int64_t key;
    uint64_t value;
} HeapItem;

typedef VEC(HeapItem) Heap; // items[0] is the first

// With no branch, since the processor cannot guess which of two children is the lesser.
static inline bool heap_before(HeapItem a, HeapItem b)
{
    return (a.key < b.key) | ((a.key == b.key) & (a.value < b.value));
}

static inline void heap_rise(HeapItem *items, size_t at, HeapItem item)
{
    for (; at > 0 && heap_before(item, items[(at - 1) / 2]); at = (at - 1) / 2)
        items[at] = items[(at - 1) / 2];
    items[at] = item;
}

static inline void heap_push(Heap *heap, int64_t key, uint64_t value)
{
    vec_reserve(heap, heap->count + 1);
    heap_rise(heap->items, heap->count++, (HeapItem){key, value});
}

// The gap sinks all the way, since the last item mostly belongs near the bottom.
static inline HeapItem heap_pop(Heap *heap)
{
    size_t at = 0, count = --heap->count;
    HeapItem *items = heap->items, first = items[0];
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += heap_before(items[child + 1], items[child]);
        items[at] = items[child];
    }
    heap_rise(items, at, items[count]);
    return first;
}
