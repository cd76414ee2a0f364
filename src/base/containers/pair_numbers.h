// Numbers each distinct pair of integers from 0, as Names does for strings. A zeroed PairNumbers is empty.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    struct PairSlot *slots;
    size_t slot_count;
    uint32_t count;
} PairNumbers;

// The pair's number, which is the old `count` if it is new.
uint32_t pairs_intern(PairNumbers *pairs, uint64_t first, uint64_t second);
bool pairs_have(const PairNumbers *pairs, uint64_t first, uint64_t second);
void pairs_free(PairNumbers *pairs);
