// A set of small numbers, as an array of words.
#pragma once

#include <stdbool.h>

#include "base/index.h"

static inline uint32_t bits_words(uint32_t limit)
{
    return limit / 64 + 1;
}

static inline void bits_put(uint64_t *bits, uint32_t number, bool present)
{
    uint64_t bit = UINT64_C(1) << number % 64;
    bits[number / 64] = present ? bits[number / 64] | bit : bits[number / 64] & ~bit;
}

// The least member that is at least `from` and below `limit`, or NO_INDEX.
static inline uint32_t bits_next(const uint64_t *bits, uint32_t from, uint32_t limit)
{
    if (from >= limit)
        return NO_INDEX;
    uint32_t at = from / 64;
    uint64_t word = bits[at] & UINT64_MAX << from % 64;
    while (!word) {
        if (++at * 64 >= limit)
            return NO_INDEX;
        word = bits[at];
    }
    uint32_t number = at * 64 + (uint32_t)__builtin_ctzll(word);
    return number < limit ? number : NO_INDEX;
}
