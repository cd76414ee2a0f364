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

static inline bool heap_before(HeapItem a, HeapItem b)
{
    return a.key < b.key || (a.key == b.key && a.value < b.value);
}

static inline void heap_push(Heap *heap, int64_t key, uint64_t value)
{
    HeapItem item = {key, value};
    vec_reserve(heap, heap->count + 1);
    size_t at = heap->count++;
    for (; at > 0 && heap_before(item, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
}

static inline HeapItem heap_pop(Heap *heap)
{
    HeapItem first = heap->items[0], last = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && heap_before(heap->items[child + 1], heap->items[child]);
        if (!heap_before(heap->items[child], last))
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
    return first;
}
