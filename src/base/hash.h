// A quick 64-bit hash for tables and fingerprints. Records store its values, so it must not change.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

// The finaliser of SplitMix64: every input bit reaches every output bit.
static inline uint64_t hash_mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

static inline uint64_t hash_bytes(uint64_t seed, const void *data, size_t length)
{
    const unsigned char *bytes = data;
    uint64_t hash = seed + 0x9e3779b97f4a7c15U * (length + 1), word;
    for (; length >= sizeof word; bytes += sizeof word, length -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_mix(hash ^ word);
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | bytes[length - 1];
    return hash_mix(hash ^ word);
}
