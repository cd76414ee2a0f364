// Many small allocations that are released together. A zeroed Arena is empty.
#pragma once

#include <stddef.h>

typedef struct {
    struct ArenaBlock *newest;
    char *next, *end;
    size_t block_bytes;
} Arena;

#define ARENA_NEW(arena, Type, count) ((Type *)arena_zeroed((arena), (count), sizeof(Type)))

// Zeroed, and aligned for pointers and doubles.
__attribute__((returns_nonnull)) void *arena_zeroed(Arena *arena, size_t count, size_t size);
// A copy of `length` bytes with a NUL after them.
char *arena_copy_bytes(Arena *arena, const char *bytes, size_t length);
char *arena_copy_text(Arena *arena, const char *text);
void arena_free(Arena *arena);
