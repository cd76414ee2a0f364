// The two clocks of a live run.
#pragma once

#include <errno.h>
#include <sys/resource.h>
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

static inline double clock_cpu_seconds(const struct rusage *usage)
{
    return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
           us_to_seconds(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec);
}

// For durations: it never jumps, and stands still while the machine is suspended.
static inline int64_t clock_steady_us(void)
{
    return clock_read_us(CLOCK_MONOTONIC);
}

// Signals do not end it.
static inline void clock_sleep_until(clockid_t clock, int64_t us)
{
    struct timespec until = clock_timespec(us);
    while (clock_nanosleep(clock, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}

// For dates only.
static inline int64_t clock_unix_us(void)
{
    return clock_read_us(CLOCK_REALTIME);
}
