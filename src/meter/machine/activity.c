#include "meter/machine/activity.h"

#include <math.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "base/text.h"

static SysFile file_in(Arena *arena, const char *folder, const char *name)
{
    SysFile file = {.path = text_format_in(arena, "%s/%s", folder, name)};
    return file;
}

// The processor's own sensor, or else the first thermal zone.
static SysFile find_temperature(Arena *arena)
{
    glob_t chips = sysfile_find("class/hwmon/hwmon*");
    SysFile file = {0};
    for (size_t i = 0; i < chips.gl_pathc && !file.path; i++) {
        SysLine name = sysfile_line("%s/name", chips.gl_pathv[i]);
        if (!strcmp(name.text, "coretemp") || !strcmp(name.text, "k10temp") ||
            !strcmp(name.text, "cpu_thermal"))
            file = file_in(arena, chips.gl_pathv[i], "temp1_input");
    }
    globfree(&chips);
    glob_t zones = file.path ? (glob_t){0} : sysfile_find("class/thermal/thermal_zone0");
    if (zones.gl_pathc > 0)
        file = file_in(arena, zones.gl_pathv[0], "temp");
    globfree(&zones);
    return file;
}

static bool has_entry(const char *interface, const char *pattern)
{
    char *whole = text_format("class/net/%s/%s", strrchr(interface, '/') + 1, pattern);
    glob_t entries = sysfile_find(whole);
    bool has = entries.gl_pathc > 0;
    globfree(&entries);
    free(whole);
    return has;
}

// A bond, bridge or VLAN repeats the bytes of the interfaces below it, and a tunnel those of a card.
static void find_traffic(Activity *activity, bool only_cards)
{
    glob_t interfaces = sysfile_find("class/net/*");
    for (size_t i = 0; i < interfaces.gl_pathc; i++) {
        const char *interface = interfaces.gl_pathv[i];
        if (!has_entry(interface, only_cards ? "device" : "statistics") || has_entry(interface, "lower_*") ||
            strcmp(strrchr(interface, '/'), "/lo") == 0)
            continue;
        vec_push(&activity->traffic, file_in(&activity->arena, interface, "statistics/rx_bytes"));
        vec_push(&activity->traffic, file_in(&activity->arena, interface, "statistics/tx_bytes"));
    }
    globfree(&interfaces);
}

void activity_open(Activity *activity)
{
    *activity = (Activity){.stat.path = "/proc/stat"};
    find_traffic(activity, true);
    if (activity->traffic.count == 0) // as in a container
        find_traffic(activity, false);
    Arena *arena = &activity->arena;
    activity->temperature = find_temperature(arena);
    glob_t policies = sysfile_find("devices/system/cpu/cpufreq/policy[0-9]*");
    activity->frequency_count =
        policies.gl_pathc < MOST_POLICIES_READ ? policies.gl_pathc : MOST_POLICIES_READ;
    for (size_t i = 0; i < activity->frequency_count; i++)
        activity->frequencies[i] = file_in(
            arena, policies.gl_pathv[i * policies.gl_pathc / activity->frequency_count], "scaling_cur_freq");
    if (policies.gl_pathc > 0)
        activity->governor = file_in(arena, policies.gl_pathv[0], "scaling_governor");
    globfree(&policies);
}

void activity_close(Activity *activity)
{
    SysFile *files[] = {&activity->stat, &activity->temperature, &activity->governor};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        sysfile_close(files[i]);
    for (size_t i = 0; i < activity->frequency_count; i++)
        sysfile_close(&activity->frequencies[i]);
    for (size_t i = 0; i < activity->traffic.count; i++)
        sysfile_close(&activity->traffic.items[i]);
    vec_free(&activity->traffic);
    arena_free(&activity->arena);
}

// The first line is: cpu USER NICE SYSTEM IDLE IOWAIT IRQ SOFTIRQ ...
static double machine_busy_s(Activity *activity)
{
    char line[256], *at = line + strspn(sysfile_read(&activity->stat, line, sizeof line), "cpu");
    double ticks = 0;
    for (int field = 0; field < 7; field++) {
        double value = strtod(at, &at);
        ticks += field == 3 || field == 4 ? 0 : value;
    }
    return ticks / (double)sysconf(_SC_CLK_TCK);
}

// An interface that has gone adds nothing.
static double network_bytes(Activity *activity)
{
    double bytes = activity->traffic.count ? 0 : NAN;
    for (size_t i = 0; i < activity->traffic.count; i++)
        bytes += fmax(sysfile_read_number(&activity->traffic.items[i]), 0);
    return bytes;
}

// Children that the caller did not reap are meters' helpers.
static CpuUse cpu_so_far(Activity *activity)
{
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    double children_s = clock_cpu_seconds(&children);
    activity->tree = processes_below();
    double launcher_s = activity->has_launcher ? activity->tree.top_cpu_s : 0;
    CpuUse use = {.tasks_s = activity->reaped_s + activity->tree.cpu_s - launcher_s,
                  .own_s = us_to_seconds(clock_read_us(CLOCK_PROCESS_CPUTIME_ID)) + children_s -
                           activity->reaped_s + launcher_s};
    use.others_s = machine_busy_s(activity) - use.tasks_s - use.own_s;
    return use;
}

void activity_begin(Activity *activity, int64_t now_us)
{
    activity->told = cpu_so_far(activity);
    activity->network_bytes = network_bytes(activity);
    activity->last_us = now_us;
}

// The kernel counts in ticks, so a total can seem to fall. It then stands still until it has caught up.
static double gain(double *told, double total)
{
    double gained = fmax(total - *told, 0);
    *told += gained;
    return gained;
}

static void read_processor(Activity *activity, Moment *moment)
{
    double khz = 0, count = 0;
    for (size_t i = 0; i < activity->frequency_count; i++) {
        double one = sysfile_read_number(&activity->frequencies[i]);
        khz += isnan(one) ? 0 : one;
        count += !isnan(one);
    }
    moment->mhz = count > 0 ? khz / count / 1e3 : NAN;
    moment->celsius = activity->temperature.path ? sysfile_read_number(&activity->temperature) / 1e3 : NAN;
    char name[32] = "";
    if (activity->governor.path)
        name[strcspn(sysfile_read(&activity->governor, name, sizeof name), "\n")] = '\0';
    if (*name && !(activity->governor_name && strcmp(name, activity->governor_name) == 0))
        activity->governor_name = arena_copy_text(&activity->arena, name);
    moment->governor = activity->governor_name;
}

CpuUse activity_take(Activity *activity, int64_t now_us, Moment *moment)
{
    double seconds = us_to_seconds(now_us - activity->last_us), network = network_bytes(activity);
    TreeUse before = activity->tree;
    CpuUse total = cpu_so_far(activity), *told = &activity->told;
    CpuUse use = {gain(&told->tasks_s, total.tasks_s), gain(&told->others_s, total.others_s),
                  gain(&told->own_s, total.own_s)};
    moment->command_cores = use.tasks_s / seconds;
    moment->other_cores = use.others_s / seconds;
    // Once the command has ended, /proc has nothing more on it.
    bool alive = activity->tree.memory_bytes > 0;
    moment->memory_bytes = alive ? activity->tree.memory_bytes : NAN;
    moment->read_bytes_s = alive ? fmax(activity->tree.read_bytes - before.read_bytes, 0) / seconds : NAN;
    moment->written_bytes_s =
        alive ? fmax(activity->tree.written_bytes - before.written_bytes, 0) / seconds : NAN;
    moment->network_bytes_s =
        (network < activity->network_bytes ? 0 : network - activity->network_bytes) / seconds;
    read_processor(activity, moment);
    activity->network_bytes = network;
    activity->last_us = now_us;
    return use;
}
