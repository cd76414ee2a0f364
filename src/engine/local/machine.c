#include "engine/local/machine.h"

#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/system/places.h"
#include "base/system/sysfile.h"
#include "base/text.h"

typedef struct {
    double cores, memory_bytes;
} Limits;

// The first or second number in a file. No file, "max" and -1 all give NAN, which fmin passes over.
static double read_limit(const char *folder, const char *name, bool second)
{
    SysLine line = sysfile_line("%s/%s", folder, name);
    char *rest;
    double limit = strtod(line.text, &rest);
    if (second)
        limit = strtod(rest, NULL);
    return limit > 0 ? limit : NAN;
}

// Tries the names of both cgroup versions.
static void apply_group(Limits *limits, const char *folder)
{
    limits->cores =
        fmin(limits->cores, read_limit(folder, "cpu.max", false) / read_limit(folder, "cpu.max", true));
    limits->cores = fmin(limits->cores, read_limit(folder, "cpu.cfs_quota_us", false) /
                                            read_limit(folder, "cpu.cfs_period_us", false));
    const char *names[] = {"memory.max", "memory.high", "memory.limit_in_bytes"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        limits->memory_bytes = fmin(limits->memory_bytes, read_limit(folder, names[i], false));
}

// Every ancestor's limit holds too. In a container the group's own path may be missing, and the root is it.
static void apply_ancestors(Limits *limits, const char *controllers, char *group)
{
    for (char *slash = strchr(group, '\0'); slash; slash = strrchr(group, '/')) {
        *slash = '\0';
        char *folder = text_format("%s/fs/cgroup/%s%s", place_of_sysfs(), controllers, group);
        apply_group(limits, folder);
        free(folder);
    }
}

static void apply_cgroups(Limits *limits)
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    char *line = NULL;
    size_t size = 0;
    while (file && getline(&line, &size, file) > 0) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (rest && (!*controllers || strstr(controllers, "cpu") || strstr(controllers, "memory")))
            apply_ancestors(limits, controllers, strsep(&rest, "\n"));
    }
    free(line);
    if (file)
        fclose(file);
}

Machine machine_probe(void)
{
    cpu_set_t allowed[8];
    Limits limits = {
        .cores =
            sched_getaffinity(0, sizeof allowed, allowed) == 0 ? CPU_COUNT_S(sizeof allowed, allowed) : 1,
        .memory_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE),
    };
    apply_cgroups(&limits);
    return (Machine){(uint32_t)ceil(limits.cores), (uint32_t)fmax(1, limits.memory_bytes / (1 << 20))};
}
