// Condition variables whose deadlines are on the steady clock. pthread_cond_clockwait would need glibc 2.30.
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/clock.h"

static inline void condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &steady);
    pthread_condattr_destroy(&steady);
}

// Returns false if the time came first.
static inline bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t steady_us)
{
    struct timespec until = clock_timespec(steady_us);
    return pthread_cond_timedwait(condition, lock, &until) == 0;
}
