#include "base/containers/names.h"

#include <string.h>

#include "base/hash.h"

typedef struct NameSlot {
    uint32_t hash;
    uint32_t number_after; // the name's number plus one; 0 marks a free slot
} NameSlot;

static NameSlot *slot_for(const Names *names, uint32_t hash, const char *bytes, size_t length)
{
    size_t mask = names->slot_count - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        NameSlot *slot = &names->slots[at];
        if (!slot->number_after)
            return slot;
        if (slot->hash != hash)
            continue;
        const char *name = names_at(names, slot->number_after - 1);
        if (strnlen(name, length + 1) == length && memcmp(name, bytes, length) == 0)
            return slot;
    }
}

static void grow(Names *names)
{
    size_t count = names->slot_count ? names->slot_count * 2 : 16;
    NameSlot *slots = NEW(NameSlot, count);
    for (size_t i = 0; i < names->slot_count; i++) {
        if (!names->slots[i].number_after)
            continue;
        size_t at = names->slots[i].hash & (count - 1);
        while (slots[at].number_after)
            at = (at + 1) & (count - 1);
        slots[at] = names->slots[i];
    }
    free(names->slots);
    names->slots = slots;
    names->slot_count = count;
}

uint32_t names_intern_bytes(Names *names, const char *bytes, size_t length)
{
    if (names->list.count * 4 >= names->slot_count * 3)
        grow(names);
    uint32_t hash = (uint32_t)hash_bytes(0, bytes, length);
    NameSlot *slot = slot_for(names, hash, bytes, length);
    if (!slot->number_after) {
        vec_push(&names->list, arena_copy_bytes(&names->arena, bytes, length));
        *slot = (NameSlot){hash, (uint32_t)names->list.count};
    }
    return slot->number_after - 1;
}

uint32_t names_intern(Names *names, const char *name)
{
    return names_intern_bytes(names, name, strlen(name));
}

uint32_t names_find_bytes(const Names *names, const char *bytes, size_t length)
{
    if (!names->slot_count)
        return NO_INDEX;
    uint32_t after = slot_for(names, (uint32_t)hash_bytes(0, bytes, length), bytes, length)->number_after;
    return after ? after - 1 : NO_INDEX;
}

uint32_t names_find(const Names *names, const char *name)
{
    return names_find_bytes(names, name, strlen(name));
}

void names_free(Names *names)
{
    vec_free(&names->list);
    free(names->slots);
    arena_free(&names->arena);
    *names = (Names){0};
}
