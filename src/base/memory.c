#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static void (*exhaustion_handler)(void);

void memory_on_exhaustion(void (*handler)(void))
{
    exhaustion_handler = handler;
}

void memory_exhausted(void)
{
    if (exhaustion_handler)
        exhaustion_handler();
    abort();
}

void *memory_checked(void *block)
{
    if (!block)
        memory_exhausted();
    return block;
}

void *memory_zeroed(size_t count, size_t size)
{
    return memory_checked(calloc(count ? count : 1, size));
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return memory_checked(reallocarray(block, count ? count : 1, size));
}

void *memory_copy(const void *block, size_t count, size_t size)
{
    void *copy = memory_resize(NULL, count, size);
    return count ? memcpy(copy, block, count * size) : copy;
}
