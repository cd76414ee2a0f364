// A BMC's power reading: by DCMI, or else from a sensor in watts.
#include <math.h>
#include <string.h>

#include "device/ipmi.h"
#include "meter/kinds.h"

typedef struct {
    Meter meter;
    Ipmi ipmi;
    const char *const *sensors; // their sum is the node's draw; NULL for DCMI
    Text output;
} IpmiMeter;

static int run(IpmiMeter *bmc, const char *const *words, int stop_fd, Error *error)
{
    bmc->output.count = 0;
    return ipmi_run(&bmc->ipmi, words, stop_fd, &bmc->output, error);
}

static double number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    char *end = NULL;
    double number = found ? strtod(found + strlen(label), &end) : NAN;
    return found && end > found + strlen(label) ? number : NAN;
}

static int read_dcmi(IpmiMeter *bmc, int stop_fd, double *watts, Error *error)
{
    if (run(bmc, KEYS("dcmi", "power", "reading"), stop_fd, error) < 0)
        return -1;
    const char *text = text_string(&bmc->output);
    *watts = number_after(text, "Instantaneous power reading:");
    if (strstr(text, "deactivated") || isnan(*watts))
        return error_set(
            error, ERROR_FAILED,
            "%s says that it is not measuring; turn power measurement on there, or name a 'sensor'",
            bmc->ipmi.address.shown);
    return 0;
}

// Lines are NAME,VALUE,UNIT,STATE. Supplies' inputs add up; any other sensor must stand for the whole.
static int find_sensors(IpmiMeter *bmc, int stop_fd, Error *error)
{
    static const char *const wholes[] = {"Pwr Consumption", "Total Power", "Total_Power", "System Power",
                                         "Sys Power",       "Power Meter", "Node Power",  "PW Consumption"};
    if (run(bmc, KEYS("-c", "sdr", "list", "full"), stop_fd, error) < 0)
        return -1;
    text_string(&bmc->output);
    Arena *arena = &bmc->meter.arena;
    const char **inputs = ARENA_NEW(arena, const char *, bmc->output.count / 8 + 2), *whole = NULL,
               *last = NULL;
    size_t input_count = 0, count = 0;
    for (char *rest = bmc->output.items, *line; (line = strsep(&rest, "\n"));) {
        if (!strstr(line, ",Watts,"))
            continue;
        last = arena_copy_text(arena, strsep(&line, ","));
        count++;
        for (size_t i = 0; i < COUNT_OF(wholes) && !whole; i++)
            whole = strcasecmp(last, wholes[i]) == 0 ? last : NULL;
        if (strncasecmp(last, "PS", 2) == 0 && strcasestr(last, "in"))
            inputs[input_count++] = last;
    }
    if (whole || count == 1) {
        inputs[0] = whole ? whole : last;
        inputs[1] = NULL;
    }
    if (!*inputs)
        return error_set(error, ERROR_FAILED,
                         "%s has no DCMI, and %zu sensors in watts; name the node's with 'sensor' ('ipmitool "
                         "sdr' lists them)",
                         bmc->ipmi.address.shown, count);
    bmc->sensors = inputs;
    return 0;
}

static int read_sensors(IpmiMeter *bmc, int stop_fd, double *watts, Error *error)
{
    *watts = 0;
    for (const char *const *sensor = bmc->sensors; *sensor; sensor++) {
        if (run(bmc, KEYS("-c", "sensor", "reading", *sensor), stop_fd, error) < 0)
            return -1;
        *watts += number_after(text_string(&bmc->output), ",");
        if (isnan(*watts))
            return error_set(error, ERROR_FAILED, "%s has no reading of '%s'", bmc->ipmi.address.shown,
                             *sensor);
    }
    return 0;
}

static int read_bmc(Meter *meter, int stop_fd, Error *error)
{
    IpmiMeter *bmc = (IpmiMeter *)meter;
    double watts = NAN;
    if (!bmc->sensors && read_dcmi(bmc, stop_fd, &watts, error) < 0 &&
        (!strstr(error->message, "DCMI request failed") || find_sensors(bmc, stop_fd, error) < 0))
        return -1;
    if (bmc->sensors && read_sensors(bmc, stop_fd, &watts, error) < 0)
        return -1;
    meter_report(meter, 0, watts);
    return 0;
}

static void close_bmc(Meter *meter)
{
    vec_free(&((IpmiMeter *)meter)->output);
}

static int set_up(Meter *meter, const Yaml *map, Error *error)
{
    IpmiMeter *bmc = (IpmiMeter *)meter;
    if (ipmi_read_settings(&meter->arena, map, &bmc->ipmi, error) < 0)
        return -1;
    return field_texts(&meter->arena, yaml_get(map, "sensor"), &bmc->sensors, error);
}

static const MeterOps ops = {"ipmi", read_bmc, close_bmc, false, false};
const MeterKind ipmi_meter = {
    "ipmi", KEYS(IPMI_KEYS, "sensor"), NO_KEYS, sizeof(IpmiMeter), &ops, set_up, add_whole_node};
