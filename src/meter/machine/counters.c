#include "meter/machine/counters.h"

#include <math.h>
#include <unistd.h>

#include "base/system/perf_event.h"

Counters counters_open(void)
{
    static const uint64_t events[COUNTER_COUNT] = {PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS,
                                                   PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_BRANCH_MISSES};
    Counters counters;
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        struct perf_event_attr wanted = {.type = PERF_TYPE_HARDWARE,
                                         .config = events[i],
                                         .disabled = 1,
                                         .inherit = 1,
                                         .enable_on_exec = 1};
        counters.fds[i] = perf_open_count(&wanted, 0);
    }
    return counters;
}

void counters_read(const Counters *counters, double *counts)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        counts[i] = round(perf_count(counters->fds[i]));
}

void counters_close(const Counters *counters)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (counters->fds[i] >= 0)
            close(counters->fds[i]);
}
