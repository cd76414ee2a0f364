// The two clocks of a live run.
#pragma once

#include <time.h>

#include "base/microseconds.h"

static inline int64_t clock_read_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_US + now.tv_nsec / 1000;
}

static inline struct timespec clock_timespec(int64_t us)
{
    return (struct timespec){us / SECOND_US, us % SECOND_US * 1000};
}

// For durations: it never jumps, and stands still while the machine is suspended.
static inline int64_t clock_steady_us(void)
{
    return clock_read_us(CLOCK_MONOTONIC);
}

// For dates only.
static inline int64_t clock_unix_us(void)
{
    return clock_read_us(CLOCK_REALTIME);
}
