// A BMC's power reading: by DCMI, or else from a sensor in watts.
#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "base/containers/names.h"
#include "device/ipmi.h"
#include "meter/kinds.h"

// Sensors have no standard names. These are the makers' for the whole node, and for a supply's input.
#define WHOLE_SENSOR                                                                                        \
    "@(@(total|system|sys|node)?([ _])power|@(pw|pwr)?([ _])consumption|power?([ _])@(meter|usage)|system " \
    "level)"
#define INPUT_SENSOR \
    "ps?(u)?([ _])+([0-9])*([ _])@(pin|@(input|in)?([ _])@(power|pwr)|@(power|pwr)?([ _])in?(put))"

typedef struct {
    Meter meter;
    Ipmi ipmi;
    Names sensors; // their sum is the node's draw; none for DCMI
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
    return found ? text_leading_number(found + strlen(label)) : NAN;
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

// These completion codes pass: busy, timed out, no response just now, being updated, and starting.
static bool lacks_dcmi(const Error *error)
{
    return strstr(error->message, "DCMI request failed") &&
           fnmatch("*\\(@(c0|c3|ce|d1|d2)\\)*", error->message, FNM_EXTMATCH) != 0;
}

static bool is_named(const char *sensor, const char *pattern)
{
    return fnmatch(pattern, sensor, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

// Lines are NAME,VALUE,UNIT,STATE. A sensor of another name, even the only one, may be a CPU's or a fan's.
static int find_sensors(IpmiMeter *bmc, int stop_fd, Error *error)
{
    if (run(bmc, KEYS("-c", "sdr", "list", "full"), stop_fd, error) < 0)
        return -1;
    text_string(&bmc->output);
    Text others = {0};
    bool has_whole = false;
    for (char *rest = bmc->output.items, *line; !has_whole && (line = strsep(&rest, "\n"));) {
        if (!strstr(line, ",Watts,"))
            continue;
        const char *name = strsep(&line, ",");
        if ((has_whole = is_named(name, WHOLE_SENSOR)))
            names_free(&bmc->sensors);
        if (has_whole || is_named(name, INPUT_SENSOR))
            names_intern(&bmc->sensors, name);
        else
            text_add_format(&others, "%s'%s'", others.count ? ", " : "", name);
    }
    if (bmc->sensors.list.count == 0)
        error_set(error, ERROR_FAILED,
                  others.count ? "%s has no DCMI; say with 'sensor' which of these add up to the node: %s"
                               : "%s has no DCMI, and no sensor in watts%s",
                  bmc->ipmi.address.shown, text_string(&others));
    vec_free(&others);
    return bmc->sensors.list.count ? 0 : -1;
}

// Since 1.8.19, ipmitool writes the user's decimal sign, even between commas.
static double number_in_any_locale(char *text)
{
    char *sign = strchr(text, ',');
    if (sign)
        *sign = '.';
    return text_leading_number(text);
}

// One call asks for all, since each call searches the BMC's whole list. A sensor with no reading has no line.
static int read_sensors(IpmiMeter *bmc, int stop_fd, double *watts, Error *error)
{
    const Names *sensors = &bmc->sensors;
    const char **words = NEW(const char *, sensors->list.count + 4);
    memcpy(words, KEYS("-c", "sensor", "reading"), 3 * sizeof *words);
    memcpy(words + 3, sensors->list.items, sensors->list.count * sizeof *words);
    int result = run(bmc, words, stop_fd, error);
    free(words);
    text_string(&bmc->output);
    char *rest = bmc->output.items;
    *watts = 0;
    for (uint32_t i = 0; result == 0 && i < sensors->list.count; i++) {
        const char *name = names_at(sensors, i);
        char *line = strsep(&rest, "\n");
        size_t length = strlen(name);
        *watts += line && strncmp(line, name, length) == 0 && line[length] == ','
                      ? number_in_any_locale(line + length + 1)
                      : NAN;
        if (isnan(*watts))
            result =
                error_set(error, ERROR_FAILED, "%s has no reading of '%s'", bmc->ipmi.address.shown, name);
    }
    return result;
}

static int read_bmc(Meter *meter, int stop_fd, Error *error)
{
    IpmiMeter *bmc = (IpmiMeter *)meter;
    double watts = NAN;
    if (!bmc->sensors.list.count && read_dcmi(bmc, stop_fd, &watts, error) < 0 &&
        (!lacks_dcmi(error) || find_sensors(bmc, stop_fd, error) < 0))
        return -1;
    if (bmc->sensors.list.count && read_sensors(bmc, stop_fd, &watts, error) < 0)
        return -1;
    meter_report(meter, 0, watts);
    return 0;
}

static void close_bmc(Meter *meter)
{
    names_free(&((IpmiMeter *)meter)->sensors);
    vec_free(&((IpmiMeter *)meter)->output);
}

static int set_up(Meter *meter, const Yaml *map, Error *error)
{
    IpmiMeter *bmc = (IpmiMeter *)meter;
    const char *const *named = NO_KEYS;
    if (ipmi_read_settings(&meter->arena, map, &bmc->ipmi, error) < 0 ||
        field_texts(&meter->arena, yaml_get(map, "sensor"), &named, error) < 0)
        return -1;
    for (; *named; named++)
        names_intern(&bmc->sensors, *named);
    return 0;
}

static const MeterOps ops = {"ipmi", read_bmc, close_bmc, false, false};
const MeterKind ipmi_meter = {
    "ipmi", KEYS(IPMI_KEYS, "sensor"), NO_KEYS, sizeof(IpmiMeter), &ops, set_up, add_whole_node};
