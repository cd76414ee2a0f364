// Allocation that does not return when memory runs out, so that callers need no check.
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define NEW(Type, count) ((Type *)memory_zeroed((count), sizeof(Type)))

// `handler` must not return. Without one, the program aborts.
void memory_on_exhaustion(void (*handler)(void));
_Noreturn void memory_exhausted(void);

// None of these returns NULL, even for a size of 0. Release with free().
__attribute__((returns_nonnull)) void *memory_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *block, size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_copy(const void *block, size_t count, size_t size);
// Passes on the result of a library's own allocation, unless it is NULL.
__attribute__((returns_nonnull)) void *memory_checked(void *block);
