#include "base/punctual.h"

#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHORTEST_TURN_NS 100000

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
