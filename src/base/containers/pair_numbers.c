#include "base/containers/pair_numbers.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"

typedef struct PairSlot {
    uint64_t first, second;
    uint32_t number_after; // the pair's number plus one; 0 marks a free slot
} PairSlot;

static PairSlot *slot_for(const PairNumbers *pairs, uint64_t first, uint64_t second)
{
    size_t mask = pairs->slot_count - 1;
    for (size_t at = hash_mix(hash_mix(first) + second) & mask;; at = (at + 1) & mask) {
        PairSlot *slot = &pairs->slots[at];
        if (!slot->number_after || (slot->first == first && slot->second == second))
            return slot;
    }
}

static void grow(PairNumbers *pairs)
{
    PairNumbers old = *pairs;
    pairs->slot_count = old.slot_count ? 2 * old.slot_count : 16;
    pairs->slots = NEW(PairSlot, pairs->slot_count);
    for (size_t i = 0; i < old.slot_count; i++)
        if (old.slots[i].number_after)
            *slot_for(pairs, old.slots[i].first, old.slots[i].second) = old.slots[i];
    free(old.slots);
}

uint32_t pairs_intern(PairNumbers *pairs, uint64_t first, uint64_t second)
{
    if ((size_t)pairs->count * 4 >= pairs->slot_count * 3)
        grow(pairs);
    PairSlot *slot = slot_for(pairs, first, second);
    if (!slot->number_after)
        *slot = (PairSlot){first, second, ++pairs->count};
    return slot->number_after - 1;
}

bool pairs_have(const PairNumbers *pairs, uint64_t first, uint64_t second)
{
    return pairs->count > 0 && slot_for(pairs, first, second)->number_after;
}

void pairs_free(PairNumbers *pairs)
{
    free(pairs->slots);
    *pairs = (PairNumbers){0};
}
