// Slow work that is repeated on a thread of its own, so that it never holds up dispatch.
#pragma once

#include <pthread.h>
#include <stdbool.h>

typedef struct {
    void (*work)(void *context);
    void *context;
    int period_s;
    bool running, stopping;
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
} Chore;

// The work is first done after one period. If the system has no thread to spare it is never done, so it must
// be such that its owner can make up for it at the end.
void chore_start(Chore *chore, int period_s, void (*work)(void *context), void *context);
// Waits for work in progress. It does nothing to a zeroed or stopped chore.
void chore_stop(Chore *chore);
