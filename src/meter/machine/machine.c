#include "meter/machine/machine.h"

const MachineMeter machine_meters[] = {
    {"rapl", "RAPL through powercap", powercap_find, true},
    {"perf", "RAPL through perf events", perf_find, true},
    {"msr", "RAPL through MSRs", msr_find, true},
    {"cray", "Cray's counters", cray_find, false},
    {"hwmon", "hwmon sensors", hwmon_find, false},
    {"battery", "battery", battery_find, false},
    {0},
};

void machine_find_meters(Meters *meters, Error *hint)
{
    bool has_rapl = false;
    for (const MachineMeter *kind = machine_meters; kind->kind; kind++) {
        Error error = {0};
        Meter *meter = kind->reads_rapl && has_rapl ? NULL : kind->find(&error);
        if (meter)
            vec_push(meters, meter);
        if (meter && kind->reads_rapl) {
            meter->never_blocks = has_rapl = true;
            hint->kind = ERROR_NONE;
        }
        if (!meter && error.kind == ERROR_INPUT && hint->kind == ERROR_NONE)
            *hint = error;
    }
}
