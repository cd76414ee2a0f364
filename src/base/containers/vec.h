// A growing array. A zeroed one is empty. The macros evaluate `vec` more than once.
#pragma once

#include <stdlib.h>

#include "base/memory.h"

#define VEC(Type)                                             \
    struct {                                                  \
        Type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count, capacity;                               \
    }

static inline void *vec_grown(void *items, size_t *capacity, size_t wanted, size_t size)
{
    if (items && wanted <= *capacity)
        return items;
    *capacity = wanted + wanted / 2 + 8;
    return memory_resize(items, *capacity, size);
}

#define vec_reserve(vec, wanted) \
    ((vec)->items = vec_grown((vec)->items, &(vec)->capacity, (wanted), sizeof *(vec)->items))
#define vec_push(vec, ...) \
    (vec_reserve(vec, (vec)->count + 1), (vec)->items[(vec)->count] = (__VA_ARGS__), (void)(vec)->count++)
#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))
