#include "record/chore.h"

#include "base/system/thread.h"

// Returns false once the chore is stopped.
static bool rest(Chore *chore)
{
    int64_t until_us = clock_steady_us() + chore->period_s * SECOND_US;
    pthread_mutex_lock(&chore->mutex);
    while (!chore->stopping && condition_wait_until(&chore->wake, &chore->mutex, until_us))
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
    condition_init(&chore->wake);
    pthread_mutex_init(&chore->mutex, NULL);
    chore->running = thread_start(&chore->thread, NULL, repeat, chore) == 0;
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
