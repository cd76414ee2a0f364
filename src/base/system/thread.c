#include "base/system/thread.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

#define SHORTEST_TURN_NS 100000

int thread_start(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *context)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(thread, attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return cause ? -1 : 0;
}

typedef struct {
    void (*job)(void *context, uint32_t number);
    void *context;
    uint32_t count;
    atomic_uint next;
} Work;

static void *take_jobs(void *context)
{
    Work *work = context;
    for (uint32_t number; (number = work->next++) < work->count;)
        work->job(work->context, number);
    return NULL;
}

void threads_share(uint32_t most_threads, uint32_t count, void (*job)(void *context, uint32_t number),
                   void *context)
{
    Work work = {job, context, count, 0};
    pthread_t *helpers = NEW(pthread_t, most_threads);
    uint32_t started = 0;
    while (started + 1 < most_threads && started + 1 < count &&
           thread_start(&helpers[started], NULL, take_jobs, &work) == 0)
        started++;
    take_jobs(&work);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
    free(helpers);
}

static _Atomic bool any_abandoned;

void thread_abandon(pthread_t thread)
{
    pthread_detach(thread);
    any_abandoned = true;
}

bool thread_any_abandoned(void)
{
    return any_abandoned;
}

void thread_be_punctual(void)
{
    // As in sched_setattr(2); glibc declares it only from 2.41.
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } wanted = {0};
    if (syscall(SYS_sched_getattr, 0, &wanted, sizeof wanted, 0) < 0)
        return;
    wanted.runtime_ns = SHORTEST_TURN_NS;
    syscall(SYS_sched_setattr, 0, &wanted, 0);
}
