// The governor and the highest frequency of every CPU.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/system/places.h"
#include "base/system/sysfile.h"
#include "lever/moves.h"

#define POLICIES "devices/system/cpu/cpufreq/policy[0-9]*"

enum {
    MOST_STEPS = 8
};

typedef int PolicyMove(Changes *changes, const char *policy, const Position *position, Error *error);

// A policy whose CPUs are offline cannot even be read.
static bool is_active(const char *policy)
{
    return *sysfile_line("%s/scaling_governor", policy).text;
}

static int move_all(PolicyMove *move, Changes *changes, const Position *position, Error *error)
{
    glob_t policies = sysfile_find(POLICIES);
    int result = 0;
    for (size_t i = 0; i < policies.gl_pathc && result == 0; i++)
        result = is_active(policies.gl_pathv[i]) ? move(changes, policies.gl_pathv[i], position, error) : 0;
    globfree(&policies);
    return result;
}

// Where cores differ, the fastest stands for all. NULL if its `file` cannot be written.
static const char *fastest_policy(Arena *arena, const char *file, Error *error)
{
    glob_t policies = sysfile_find(POLICIES);
    const char *fastest = NULL;
    for (size_t i = 0; i < policies.gl_pathc; i++)
        if (is_active(policies.gl_pathv[i]) &&
            (!fastest || sysfile_number("%s/cpuinfo_max_freq", policies.gl_pathv[i]) >
                             sysfile_number("%s/cpuinfo_max_freq", fastest)))
            fastest = arena_copy_text(arena, policies.gl_pathv[i]);
    globfree(&policies);
    if (!fastest)
        error_set(error, ERROR_FAILED, "the kernel has no cpufreq policy, as in most virtual machines");
    return fastest && file_check_writable(fastest, file, error) == 0 ? fastest : NULL;
}

static int list_governors(Arena *arena, Positions *positions, Error *error)
{
    const char *policy = fastest_policy(arena, "scaling_governor", error);
    if (!policy)
        return -1;
    SysLine names = sysfile_line("%s/scaling_available_governors", policy);
    // `userspace` does nothing by itself.
    for (char *rest = names.text, *name; (name = strsep(&rest, " "));)
        if (*name && strcmp(name, "userspace") != 0)
            vec_push(positions, (Position){arena_copy_text(arena, name), 0});
    return positions->count ? 0 : error_set(error, ERROR_FAILED, "%s lists no governors", policy);
}

// A new governor may reset the other two, which are then put back after the old one.
static int move_governor(Changes *changes, const char *policy, const Position *position, Error *error)
{
    if (file_note(changes, policy, "scaling_setspeed", error) < 0 ||
        file_note(changes, policy, "energy_performance_preference", error) < 0)
        return -1;
    return file_move(changes, policy, "scaling_governor", position->label, error);
}

static int set_governor(Changes *changes, const Position *position, Error *error)
{
    return move_all(move_governor, changes, position, error);
}

static int descending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a < b) - (a > b);
}

static bool is_cooling(void)
{
    glob_t devices = sysfile_find("class/thermal/cooling_device*");
    bool cools = false;
    for (size_t i = 0; i < devices.gl_pathc && !cools; i++) {
        SysLine type = sysfile_line("%s/type", devices.gl_pathv[i]);
        cools = (strcmp(type.text, "Processor") == 0 || strstr(type.text, "cpufreq")) &&
                sysfile_number("%s/cur_state", devices.gl_pathv[i]) > 0;
    }
    globfree(&devices);
    return cools;
}

// A table of frequencies leaves out the boost, which no limit then reaches.
static double top_khz(const char *policy)
{
    SysLine table = sysfile_line("%s/scaling_available_frequencies", policy);
    double top = 0, khz;
    for (char *at = table.text; (khz = strtod(at, &at)) > 0;)
        top = fmax(top, khz);
    return top > 0 ? top : sysfile_number("%s/cpuinfo_max_freq", policy);
}

// scaling_max_freq shows the lowest of all limits, but sets only the user's own, which nothing shows. Written
// back, a passing cap would stay for good.
static int check_limit_is_own(const char *policy, Error *error)
{
    double khz = sysfile_number("%s/scaling_max_freq", policy);
    const char *cause = NULL;
    if (khz >= top_khz(policy))
        return 0;
    if (sysfile_number("%s/bios_limit", policy) <= khz)
        cause = "the firmware";
    else if (sysfile_number("%s/devices/system/cpu/intel_pstate/max_perf_pct", place_of_sysfs()) < 100)
        cause = "intel_pstate's max_perf_pct";
    else if (is_cooling())
        cause = "its temperature";
    return cause ? error_set(error, ERROR_FAILED,
                             "the CPU is held to %.0f MHz by %s, which hides the limit that would have to be "
                             "put back; try again when that cap is gone",
                             khz / 1e3, cause)
                 : 0;
}

// A limit that someone has set is never raised.
static int list_frequencies(Arena *arena, Positions *positions, Error *error)
{
    const char *policy = fastest_policy(arena, "scaling_max_freq", error);
    if (!policy || check_limit_is_own(policy, error) < 0)
        return -1;
    double most = sysfile_number("%s/scaling_max_freq", policy),
           least = sysfile_number("%s/cpuinfo_min_freq", policy), khz;
    if (!(least <= most))
        return error_set(error, ERROR_FAILED, "%s has no range of frequencies", policy);
    SysLine table = sysfile_line("%s/scaling_available_frequencies", policy);
    VEC(double) steps = {0};
    for (char *at = table.text; (khz = strtod(at, &at)) > 0;)
        if (khz >= least && khz <= most)
            vec_push(&steps, khz);
    if (steps.count > 1)
        qsort(steps.items, steps.count, sizeof *steps.items, descending);
    else
        positions_spread(arena, positions, most, least, 1e3, "MHz");
    for (size_t i = 0; steps.count > 1 && i < MOST_STEPS; i++)
        positions_add(arena, positions, steps.items[i * (steps.count - 1) / (MOST_STEPS - 1)], 1e3, "MHz");
    vec_free(&steps);
    return 0;
}

// The minimum goes down first, since it may never be above the maximum.
static int move_frequency(Changes *changes, const char *policy, const Position *position, Error *error)
{
    if (check_limit_is_own(policy, error) < 0)
        return -1;
    double khz = fmax(fmin(position->number, sysfile_number("%s/scaling_max_freq", policy)),
                      sysfile_number("%s/cpuinfo_min_freq", policy));
    char value[32];
    snprintf(value, sizeof value, "%.0f", khz);
    if (sysfile_number("%s/scaling_min_freq", policy) > khz &&
        file_move(changes, policy, "scaling_min_freq", value, error) < 0)
        return -1;
    return file_move(changes, policy, "scaling_max_freq", value, error);
}

static int set_frequency(Changes *changes, const Position *position, Error *error)
{
    return move_all(move_frequency, changes, position, error);
}

const Lever governor_lever = {"governor", "CPU governor", list_governors, set_governor};
const Lever frequency_lever = {"frequency", "CPU frequency limit", list_frequencies, set_frequency};
