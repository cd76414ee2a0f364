// Named regions. They have a stack of their own, since one may begin in one function and end in another.
#include "runtime/regions.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/runtime.h"

// FNV-1a, with a top bit that no function's address has.
static uintptr_t key_of(const char *name)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 0x100000001b3U;
    return (uintptr_t)hash | ~(UINTPTR_MAX >> 1);
}

static Cell *find_region(const char *name)
{
    uintptr_t key = key_of(name);
    Cell *cell = local.thread ? edges_find(local.edges, local.cell->thread.region, key) : NULL;
    Visit visit;
    if (cell || !guest_enter(&visit))
        return cell;
    if (thread_attach())
        cell = path_extend(local.cell->thread.region, key, name);
    guest_leave(&visit);
    return cell;
}

void wattflow_runtime_begin(const char *name, void (*synchronise)(void *), void *context)
{
    if (synchronise)
        synchronise(context);
    Cell *cell = find_region(name ? name : "");
    if (!cell || local.thread->region_count++ >= MOST_REGIONS)
        return;
    local.thread->regions[local.thread->region_count - 1] = (OpenRegion){cell, synchronise, context};
    cell->path.calls++;
    atomic_store_explicit(&local.cell->thread.region, cell, memory_order_relaxed);
}

void wattflow_runtime_end(const char *name)
{
    Thread *thread = local.thread;
    if (!thread || thread->region_count == 0)
        return;
    if (thread->region_count > MOST_REGIONS) {
        thread->region_count--;
        return;
    }
    size_t depth = thread->region_count;
    for (uintptr_t key = name ? key_of(name) : 0;
         name && depth > 0 && thread->regions[depth - 1].cell->path.key != key;)
        depth--;
    while (depth > 0 && thread->region_count >= depth) {
        const OpenRegion *open = &thread->regions[thread->region_count - 1];
        if (open->synchronise)
            open->synchronise(open->context);
        Cell *outer = --thread->region_count ? open[-1].cell : local.cell;
        atomic_store_explicit(&local.cell->thread.region, outer, memory_order_relaxed);
    }
}

void wattflow_runtime_work(double flops, double bytes)
{
    if (!local.thread || local.thread->region_count == 0)
        return;
    local.cell->thread.region->path.flops += flops;
    local.cell->thread.region->path.bytes += bytes;
}

static const _Atomic double *map_joules(void)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" JOULES_FILE, guest_folder());
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    void *joules = mmap(NULL, sizeof(double), PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
    return joules == MAP_FAILED ? NULL : joules;
}

double wattflow_runtime_joules(void)
{
    static const _Atomic double *_Atomic joules;
    Visit visit;
    if (!joules && guest_enter(&visit)) {
        if (!joules)
            joules = map_joules();
        guest_leave(&visit);
    }
    return joules ? *joules : NAN;
}
