// Interned strings: each distinct name is stored once and numbered from 0. A zeroed Names is empty.
#pragma once

#include "base/arena.h"
#include "base/containers/vec.h"
#include "base/index.h"

typedef struct {
    VEC(const char *) list; // by number; a name's address never changes
    struct NameSlot *slots;
    size_t slot_count;
    Arena arena;
} Names;

// The name's number, which is the old `list.count` if it is new.
uint32_t names_intern_bytes(Names *names, const char *bytes, size_t length);
uint32_t names_intern(Names *names, const char *name);
// The name's number, or NO_INDEX.
uint32_t names_find_bytes(const Names *names, const char *bytes, size_t length);
uint32_t names_find(const Names *names, const char *name);
void names_free(Names *names);

static inline const char *names_at(const Names *names, uint32_t number)
{
    return names->list.items[number];
}
