#include "base/thread.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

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
