#include "record/chore.h"

#include <signal.h>
#include <time.h>

// Returns false once the chore is stopped.
static bool rest(Chore *chore)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += chore->period_s;
    pthread_mutex_lock(&chore->mutex);
    while (!chore->stopping && pthread_cond_timedwait(&chore->wake, &chore->mutex, &until) == 0)
        continue;
    bool stopping = chore->stopping;
    pthread_mutex_unlock(&chore->mutex);
    return !stopping;
}

static void *repeat(void *argument)
{
    Chore *chore = argument;
    while (rest(chore))
        chore->work(chore->context);
    return NULL;
}

void chore_start(Chore *chore, int period_s, void (*work)(void *context), void *context)
{
    *chore = (Chore){.work = work, .context = context, .period_s = period_s};
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&chore->wake, &steady);
    pthread_condattr_destroy(&steady);
    pthread_mutex_init(&chore->mutex, NULL);

    // Signals belong to the main thread.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    chore->running = pthread_create(&chore->thread, NULL, repeat, chore) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void chore_stop(Chore *chore)
{
    if (!chore->running)
        return;
    pthread_mutex_lock(&chore->mutex);
    chore->stopping = true;
    pthread_cond_signal(&chore->wake);
    pthread_mutex_unlock(&chore->mutex);
    pthread_join(chore->thread, NULL);
    pthread_cond_destroy(&chore->wake);
    pthread_mutex_destroy(&chore->mutex);
    chore->running = false;
}
