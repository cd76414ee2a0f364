#include "base/system/perf_event.h"

#include <math.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

int perf_open(struct perf_event_attr *wanted, pid_t thread, int cpu)
{
    wanted->size = sizeof *wanted;
    wanted->exclude_kernel = wanted->exclude_hv = 1;
    return (int)syscall(SYS_perf_event_open, wanted, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int perf_open_count(struct perf_event_attr *wanted, pid_t thread)
{
    wanted->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    return perf_open(wanted, thread, -1);
}

double perf_count(int fd)
{
    struct {
        uint64_t count, enabled_ns, running_ns;
    } got;
    return fd >= 0 && read(fd, &got, sizeof got) == sizeof got && got.running_ns
               ? (double)got.count * (double)got.enabled_ns / (double)got.running_ns
               : NAN;
}
