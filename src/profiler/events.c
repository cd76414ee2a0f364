#include "profiler/events.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

int perf_refusal(Error *error, const char *what)
{
    if (errno != EACCES && errno != EPERM)
        return error_from_errno(error, ERROR_FAILED, "this kernel or machine does not offer %s", what);
    return error_set(
        error, ERROR_FAILED,
        "the kernel refuses %s; an administrator can allow it with 'sysctl kernel.perf_event_paranoid=2', "
        "and a container must also be allowed the system call perf_event_open",
        what);
}

static bool find_event(const char *name, CountedEvent *event)
{
    static const struct {
        const char *name;
        CountedEvent event;
    } known[] = {{"instructions", {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS}},
                 {"cycles", {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES}},
                 {"cache-misses", {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES}},
                 {"branch-misses", {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES}},
                 {"page-faults", {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS}}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcasecmp(name, known[i].name) == 0) {
            *event = known[i].event;
            return true;
        }
    char *end = NULL;
    *event = (CountedEvent){PERF_TYPE_RAW, *name == 'r' ? strtoull(name + 1, &end, 16) : 0};
    return end && end > name + 1 && !*end;
}

int event_choose(const char *name, CountedEvent *event, Error *error)
{
    if (!find_event(name, event))
        return error_set(
            error, ERROR_INPUT,
            "'%s' is no event; give instructions, cycles, cache-misses, branch-misses, page-faults, or "
            "the processor's own code as in r10c7",
            name);
    int fd = event_open(event, 0);
    if (fd < 0)
        return perf_refusal(error, "the counting of that event");
    close(fd);
    return 0;
}

int event_open(const CountedEvent *event, pid_t thread)
{
    return perf_open_count(&(struct perf_event_attr){.type = event->type, .config = event->config}, thread);
}
