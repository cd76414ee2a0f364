// Threads, and condition variables whose deadlines are on the steady clock.
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/system/clock.h"

// As pthread_create, but signals stay with the main thread. Returns 0, or -1 with errno.
int thread_start(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *context);
// Calls `job` with each number below `count`, from at most so many threads, and returns when all are done.
void threads_share(uint32_t most_threads, uint32_t count, void (*job)(void *context, uint32_t number),
                   void *context);
// Gives up on a thread that will not end. Libraries free their state at exit, which it may still be using, so
// the program must then leave with _exit().
void thread_abandon(pthread_t thread);
bool thread_any_abandoned(void);
// For a thread that wakes often, does little, and must not be late. From Linux 6.12 it then goes ahead of a
// busy one when it wakes, though it gets no more time in all. It needs no privilege, and older kernels ignore
// it.
void thread_be_punctual(void);

// pthread_cond_clockwait would need glibc 2.30.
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
