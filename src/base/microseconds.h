// Time is whole microseconds since the start of the run, so that a record replays exactly.
#pragma once

#include <math.h>
#include <stdint.h>

#define SECOND_US INT64_C(1000000)
#define NEVER_US INT64_MAX

static inline double us_to_seconds(int64_t us)
{
    return (double)us / 1e6;
}

// Anything beyond some 100,000 years is NEVER_US.
static inline int64_t us_from_seconds(double seconds)
{
    return seconds < 4e12 ? llround(seconds * 1e6) : NEVER_US;
}
