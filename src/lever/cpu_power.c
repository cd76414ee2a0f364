// RAPL's long-term power limit of each package.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/system/sysfile.h"
#include "base/text.h"
#include "lever/moves.h"

#define LEAST_SHARE 0.4 // of the usual limit; much lower and a package cannot keep to it

enum {
    MOST_CONSTRAINTS = 4
};

typedef struct {
    char file[48]; // empty if the zone is no package or has no such limit
    double watts;  // the most that it may draw now
} Limit;

static Limit limit_of(const char *zone)
{
    Limit limit = {"", NAN};
    for (int i = 0; i < MOST_CONSTRAINTS && text_starts_with(sysfile_line("%s/name", zone).text, "package");
         i++) {
        if (strcmp(sysfile_line("%s/constraint_%d_name", zone, i).text, "long_term") != 0)
            continue;
        snprintf(limit.file, sizeof limit.file, "constraint_%d_power_limit_uw", i);
        double now_uw = sysfile_number("%s/%s", zone, limit.file),
               rated_uw = sysfile_number("%s/constraint_%d_max_power_uw", zone, i);
        limit.watts = fmin(now_uw > 0 ? now_uw : NAN, rated_uw > 0 ? rated_uw : NAN) / 1e6;
    }
    return limit;
}

static int list_limits(Arena *arena, Positions *positions, Error *error)
{
    glob_t zones = sysfile_find("class/powercap/intel-rapl:*");
    int result = error_set(error, ERROR_FAILED,
                           "no RAPL package has a power limit, as on AMD and in virtual machines");
    for (size_t i = 0; i < zones.gl_pathc && positions->count == 0; i++) {
        Limit limit = limit_of(zones.gl_pathv[i]);
        if (limit.watts > 0 && (result = file_check_writable(zones.gl_pathv[i], limit.file, error)) == 0)
            positions_spread(arena, positions, limit.watts, ceil(LEAST_SHARE * limit.watts), 1, "W");
    }
    globfree(&zones);
    return result;
}

static int move_limit(Changes *changes, const char *zone, double watts, Error *error)
{
    Limit limit = limit_of(zone);
    char value[32];
    snprintf(value, sizeof value, "%.0f", fmin(watts, limit.watts) * 1e6);
    if (!*limit.file)
        return 0;
    if (file_move(changes, zone, limit.file, value, error) < 0)
        return error_prefix(error, "the firmware may have locked the limit");
    return sysfile_number("%s/enabled", zone) == 0 ? file_move(changes, zone, "enabled", "1", error) : 0;
}

static int set_limit(Changes *changes, const Position *position, Error *error)
{
    glob_t zones = sysfile_find("class/powercap/intel-rapl:*");
    int result = 0;
    for (size_t i = 0; i < zones.gl_pathc && result == 0; i++)
        result = move_limit(changes, zones.gl_pathv[i], position->number, error);
    globfree(&zones);
    return result;
}

const Lever cpu_power_lever = {"cpu_power", "CPU power limit", list_limits, set_limit};
