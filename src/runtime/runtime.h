// The runtime is a guest in users' programs: it never allocates from their heap, keeps no descriptor, prints
// nothing, installs no signal handler, and leaves errno as it was. It reads no clock and no meter either.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

#include "runtime/shared.h"

#define EXPORTED __attribute__((visibility("default")))
// In a hook, the stack pointer of the function that called it.
#define CALLERS_STACK() ((uintptr_t)__builtin_dwarf_cfa())

enum {
    MOST_REGIONS = 1024,
    MOST_JUMPS = 64,
};

typedef struct {
    uintptr_t function;
    Cell *cell;
    uintptr_t stack;
    // The low halves of its return address, which an inlined function shares with its host, and of the place
    // that called the hook, which is its own.
    uint32_t site, place;
} Frame;

typedef struct {
    const Cell *from; // NULL in an empty slot
    uintptr_t key;
    Cell *to;
} Edge;

// A hash table. One that is outgrown stays mapped, since a hook that a signal interrupted may be reading it.
typedef struct {
    size_t mask, count;
    Edge slots[];
} Edges;

typedef struct {
    Cell *cell;
    void (*synchronise)(void *);
    void *context;
} OpenRegion;

typedef struct {
    const void *buffer;
    Frame *top;
} Jump;

// What a thread keeps. When it ends, the next new thread takes this over, paths and all.
typedef struct Thread {
    struct Thread *next;
    Cell *cell;
    Edges *edges;
    size_t region_count; // may exceed MOST_REGIONS
    size_t jump_count;
    size_t hidden_calls; // beyond the last frame
    OpenRegion regions[MOST_REGIONS];
    Jump jumps[MOST_JUMPS];
    Frame frames[]; // the first stands for no call
} Thread;

// What the hooks' quick paths use. While `top` is not below `limit`, they take their slow ones.
typedef struct {
    Frame *top, *limit;
    Edges *edges;
    Cell *cell;
    Thread *thread;
    bool is_inside; // the runtime is at work, and may have called a function that the program replaced
} Local;

extern _Thread_local Local local __attribute__((tls_model("initial-exec")));

// process.c. All but the first two are called between guest_enter() and guest_leave().
typedef struct {
    sigset_t signals;
    int saved_errno, cancel_state;
} Visit;
// Takes the process's lock, with signals held back. Returns false if nobody is measuring.
bool guest_enter(Visit *visit);
void guest_leave(const Visit *visit);
extern Cell *cells;
extern Thread *threads;
extern bool hooks_are_off;
const char *guest_folder(void);
void *guest_map(size_t bytes);
// NULL or 0 if there is no room.
Cell *cells_take(uint32_t count);
uint32_t cells_add_text(const char *text);
// Gives the calling thread its Thread, unless it has one.
bool thread_attach(void);

// paths.c
static inline size_t edge_slot(const Edges *edges, const Cell *from, uintptr_t key)
{
    return (size_t)(((uintptr_t)from * 33 + key) * UINT64_C(0x9e3779b97f4a7c15) >> 36) & edges->mask;
}

static inline Cell *edges_find(const Edges *edges, const Cell *from, uintptr_t key)
{
    for (size_t at = edge_slot(edges, from, key);; at = (at + 1) & edges->mask) {
        const Edge *edge = &edges->slots[at];
        if (__builtin_expect(edge->from == from && edge->key == key, 1))
            return edge->to;
        if (!edge->from)
            return NULL;
    }
}

Edges *edges_create(size_t slots);
// The cell for a call or a region (if it has a `name`) inside `from`. Where there is no room, it is the spare
// cell that follows the thread's own.
Cell *path_extend(Cell *from, uintptr_t key, const char *name);
void paths_forget(uintptr_t start, uintptr_t end);

// mappings.c
typedef struct {
    uintptr_t start, end;
    uint64_t offset;
    uint32_t text;
} Mapping;
// NULL if no file holds the address.
const Mapping *mapping_at(uintptr_t address);
void mappings_forget_unloaded(void);
void mappings_forget_all(void);

// hooks.c
static inline void frames_cut(Frame *top)
{
    local.top = top;
    atomic_store_explicit(&local.cell->thread.call, top->cell, memory_order_relaxed);
}
extern Frame no_frame;
