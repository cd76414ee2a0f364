// Seeded random numbers (SplitMix64). The same seed gives the same stream.
#pragma once

#include <math.h>

#include "base/hash.h"

typedef struct {
    uint64_t state;
} Random;

// One of many independent streams from a seed.
static inline Random random_stream(uint64_t seed, uint64_t stream)
{
    return (Random){hash_mix(hash_mix(seed + 1) + stream)};
}

static inline uint64_t random_next(Random *random)
{
    return hash_mix(random->state += 0x9e3779b97f4a7c15U);
}

// Uniform in (0, 1).
static inline double random_unit(Random *random)
{
    return ((double)(random_next(random) >> 12) + 0.5) * 0x1p-52;
}

static inline uint32_t random_below(Random *random, uint32_t limit)
{
    return (uint32_t)((random_next(random) >> 32) * limit >> 32);
}

// Standard normal, by Box and Muller.
static inline double random_normal(Random *random)
{
    double radius = sqrt(-2 * log(random_unit(random)));
    return radius * cos(2 * M_PI * random_unit(random));
}
