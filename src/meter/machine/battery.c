// A laptop's batteries, which tell its draw while it is unplugged.
#include <math.h>
#include <string.h>

#include "base/microseconds.h"
#include "base/system/sysfile.h"
#include "meter/machine/machine.h"

typedef struct {
    Meter meter;
    VEC(const char *) folders;
} Batteries;

// A second battery may rest while the first is drained, so they make one channel. Some drivers count down as
// negative, and some firmware says 0 whatever the draw.
static double draw_watts(const Batteries *batteries)
{
    double total = NAN;
    for (size_t i = 0; i < batteries->folders.count; i++) {
        const char *folder = batteries->folders.items[i];
        if (strcmp(sysfile_line("%s/status", folder).text, "Discharging") != 0)
            continue;
        double watts = sysfile_number("%s/power_now", folder) / 1e6;
        if (isnan(watts))
            watts =
                sysfile_number("%s/current_now", folder) * sysfile_number("%s/voltage_now", folder) / 1e12;
        total = (isnan(total) ? 0 : total) + fabs(watts);
    }
    return total > 0 ? total : NAN;
}

static int read_batteries(Meter *meter, int stop_fd, Error *error)
{
    (void)stop_fd;
    double watts = draw_watts((Batteries *)meter);
    meter_report(meter, 0, watts);
    return isnan(watts) ? error_set(error, ERROR_FAILED, "the battery shows no discharge") : 0;
}

static void close_batteries(Meter *meter)
{
    vec_free(&((Batteries *)meter)->folders);
}

Meter *battery_find(Error *error)
{
    static const MeterOps ops = {"battery", read_batteries, close_batteries, .on_machine = true};
    Batteries *batteries = meter_create(&ops, sizeof *batteries);
    Meter *meter = &batteries->meter;
    meter->interval_us = SECOND_US;
    glob_t supplies = sysfile_find("class/power_supply/*");
    for (size_t i = 0; i < supplies.gl_pathc; i++) {
        const char *folder = supplies.gl_pathv[i];
        // A mouse's battery has the scope "Device".
        if (strcmp(sysfile_line("%s/type", folder).text, "Battery") == 0 &&
            strcmp(sysfile_line("%s/scope", folder).text, "Device") != 0)
            vec_push(&batteries->folders, arena_copy_text(&meter->arena, folder));
    }
    globfree(&supplies);
    if (!isnan(draw_watts(batteries))) {
        meter_add_channel(meter, (Channel){"battery", .component = COMPONENT_BATTERY});
        return meter;
    }
    if (batteries->folders.count > 0)
        error_set(error, ERROR_INPUT,
                  "the battery shows no discharge; unplug the charger to measure with it");
    else
        error_set(error, ERROR_FAILED, "no battery");
    meter_destroy(meter);
    return NULL;
}
