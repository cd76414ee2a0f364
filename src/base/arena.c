#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    // Blocks double, since each node's switch and meter has an arena that holds next to nothing.
    FIRST_BLOCK_BYTES = 1024,
    MOST_BLOCK_BYTES = 64 * 1024,
    ALIGNMENT = 8
};

typedef struct ArenaBlock {
    struct ArenaBlock *older;
    char bytes[];
} ArenaBlock;

static char *add_block(Arena *arena, size_t size)
{
    ArenaBlock *block = memory_zeroed(1, sizeof *block + size);
    block->older = arena->newest;
    arena->newest = block;
    return block->bytes;
}

static char *take(Arena *arena, size_t size, size_t alignment)
{
    size_t padding = -(uintptr_t)arena->next & (alignment - 1);
    if (!arena->next || padding + size > (size_t)(arena->end - arena->next)) {
        if (arena->block_bytes < MOST_BLOCK_BYTES)
            arena->block_bytes = arena->block_bytes ? 2 * arena->block_bytes : FIRST_BLOCK_BYTES;
        // A large request gets a block of its own, so that the current one is not abandoned half empty.
        if (size > arena->block_bytes / 4)
            return add_block(arena, size);
        arena->next = add_block(arena, arena->block_bytes);
        arena->end = arena->next + arena->block_bytes;
        padding = 0;
    }
    char *start = arena->next + padding;
    arena->next = start + size;
    return start;
}

void *arena_zeroed(Arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        memory_exhausted();
    return take(arena, total, ALIGNMENT);
}

char *arena_copy_bytes(Arena *arena, const char *bytes, size_t length)
{
    char *copy = take(arena, length + 1, 1);
    return length ? memcpy(copy, bytes, length) : copy;
}

char *arena_copy_text(Arena *arena, const char *text)
{
    return arena_copy_bytes(arena, text, strlen(text));
}

void arena_free(Arena *arena)
{
    while (arena->newest) {
        ArenaBlock *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    *arena = (Arena){0};
}
