#include "meter/machine/counters.h"

#include <linux/perf_event.h>
#include <math.h>
#include <sys/syscall.h>
#include <unistd.h>

Counters counters_open(void)
{
    static const uint64_t events[COUNTER_COUNT] = {PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS,
                                                   PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_BRANCH_MISSES};
    Counters counters;
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        // User space alone, which is what an ordinary user may count, so that root sees the same.
        struct perf_event_attr wanted = {.type = PERF_TYPE_HARDWARE,
                                         .size = sizeof wanted,
                                         .config = events[i],
                                         .read_format =
                                             PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
                                         .disabled = 1,
                                         .inherit = 1,
                                         .enable_on_exec = 1,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
        counters.fds[i] = (int)syscall(SYS_perf_event_open, &wanted, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    }
    return counters;
}

void counters_read(const Counters *counters, double *counts)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        struct {
            uint64_t count, enabled_ns, running_ns;
        } read_out = {0};
        bool has_count =
            counters->fds[i] >= 0 && read(counters->fds[i], &read_out, sizeof read_out) == sizeof read_out;
        // The kernel takes turns when it has too few counters.
        counts[i] =
            has_count && read_out.running_ns
                ? round((double)read_out.count * (double)read_out.enabled_ns / (double)read_out.running_ns)
                : NAN;
    }
}

void counters_close(const Counters *counters)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (counters->fds[i] >= 0)
            close(counters->fds[i]);
}
