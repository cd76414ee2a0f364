// RAPL through the kernel's `power` events.
#include <errno.h>
#include <linux/perf_event.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/system/places.h"
#include "base/system/sysfile.h"
#include "base/text.h"
#include "meter/machine/machine.h"

#define SOURCE "%s/bus/event_source/devices/power/"

enum {
    MOST_CPUS = 1 << 16,
    MOST_DIES = 256
};

typedef struct {
    int fd;
    double joules_a_count;
} Event;

typedef struct {
    Meter meter;
    VEC(Event) events;
    bool denied;
} Perf;

static int read_events(Meter *meter, int stop_fd, Error *error)
{
    (void)stop_fd;
    Perf *perf = (Perf *)meter;
    for (uint32_t i = 0; i < perf->events.count; i++) {
        uint64_t count;
        if (read(perf->events.items[i].fd, &count, sizeof count) != sizeof count)
            return error_from_errno(error, ERROR_FAILED, "cannot read a perf event");
        meter_report(meter, i, (double)count * perf->events.items[i].joules_a_count);
    }
    return 0;
}

static void close_events(Meter *meter)
{
    Perf *perf = (Perf *)meter;
    for (size_t i = 0; i < perf->events.count; i++)
        close(perf->events.items[i].fd);
    vec_free(&perf->events);
}

static void add_die(Perf *perf, uint32_t type, long cpu, int die)
{
    static const char *const zones[][2] = {
        {"pkg", "package"}, {"ram", "dram"}, {"cores", "core"}, {"gpu", "uncore"}, {"psys", "psys"}};
    // The platform is the same from every die.
    for (size_t i = 0; i < COUNT_OF(zones) - (die > 0); i++) {
        SysLine event = sysfile_line(SOURCE "events/energy-%s", place_of_sysfs(), zones[i][0]);
        double scale = sysfile_number(SOURCE "events/energy-%s.scale", place_of_sysfs(), zones[i][0]);
        if (!text_starts_with(event.text, "event=") || isnan(scale))
            continue;
        struct perf_event_attr wanted = {
            .type = type, .size = sizeof wanted, .config = strtoull(event.text + 6, NULL, 0)};
        int fd = (int)syscall(SYS_perf_event_open, &wanted, -1, (int)cpu, -1, PERF_FLAG_FD_CLOEXEC);
        perf->denied |= fd < 0 && (errno == EACCES || errno == EPERM);
        if (fd < 0)
            continue;
        char name[32];
        snprintf(name, sizeof name, "%s-%d", zones[i][1], die);
        vec_push(&perf->events, (Event){fd, scale});
        meter_add_channel(&perf->meter,
                          (Channel){name, component_guess(name, COMPONENT_SENSOR), .is_counter = true});
    }
}

Meter *perf_find(Error *error)
{
    static const MeterOps ops = {"perf", read_events, close_events, .on_machine = true};
    Perf *perf = meter_create(&ops, sizeof *perf);
    double type = sysfile_number(SOURCE "type", place_of_sysfs());
    SysLine cpus = sysfile_line(SOURCE "cpumask", place_of_sysfs());
    int die = 0;
    for (char *rest = cpus.text, *range;
         type >= 0 && type <= UINT32_MAX && (range = strsep(&rest, ",")) && *range;) {
        long cpu = strtol(range, &range, 10), last = *range == '-' ? strtol(range + 1, NULL, 10) : cpu;
        for (; cpu <= last && cpu < MOST_CPUS && die < MOST_DIES; cpu++)
            add_die(perf, (uint32_t)type, cpu, die++);
    }
    if (perf->events.count > 0)
        return &perf->meter;
    if (perf->denied)
        error_set(error, ERROR_INPUT,
                  "the kernel's energy events may not be opened; an administrator can allow it with "
                  "kernel.perf_event_paranoid=0 in /etc/sysctl.d/70-wattflow.conf");
    else
        error_set(error, ERROR_FAILED, "the kernel offers no energy events");
    meter_destroy(&perf->meter);
    return NULL;
}
