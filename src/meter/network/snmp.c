// PoE switches and PDUs. One request reads all the ports that nodes are on.
#include <math.h>
#include <string.h>

#include "base/index.h"
#include "base/text.h"
#include "device/snmp.h"
#include "meter/kinds.h"

#define VENDORS "1.3.6.1.4.1."
#define POE_TOTAL "1.3.6.1.2.1.105.1.3.1.1.4.G"

// In an OID, G stands for the group or unit of a stack, and P for the port.
typedef struct {
    const char *oid;
    double watts;       // for a value of 1
    const char *digits; // where the device says how many of the value's digits are decimals; or NULL
} Object;

typedef struct {
    Object port, whole;
} Preset;

static const char *const preset_names[] = {
    "netgear-gs110tp", "netgear-smart", "netgear-managed", "cisco", "mikrotik",
    "raritan",         "apc",           "rfc3621",         NULL};
static const Preset presets[] = {
    {{VENDORS "4526.11.15.1.1.1.2.G.P", 1e-3, NULL}, {POE_TOTAL, 1, NULL}},
    {{VENDORS "4526.11.15.1.1.1.2.G.P", 1e-3, NULL}, {POE_TOTAL, 1, NULL}},
    {{VENDORS "4526.10.15.1.1.1.2.G.P", 1e-3, NULL}, {POE_TOTAL, 1, NULL}},
    {{VENDORS "9.9.402.1.2.1.9.G.P", 1e-3, NULL}, {POE_TOTAL, 1, NULL}},
    {{VENDORS "14988.1.1.15.1.1.6.P", 0.1, NULL}, {0}},
    {{VENDORS "13742.6.5.4.3.1.4.G.P.5", 1, VENDORS "13742.6.3.5.4.1.7.G.P.5"},
     {VENDORS "13742.6.5.2.3.1.4.G.1.5", 1, VENDORS "13742.6.3.3.4.1.7.G.1.5"}},
    {{VENDORS "318.1.1.26.9.4.3.1.7.P", 1, NULL}, {VENDORS "318.1.1.26.4.3.1.5.G", 10, NULL}},
    {{0}, {POE_TOTAL, 1, NULL}},
};

// Where a channel's value is in the reply.
typedef struct {
    uint32_t value, digits; // the second may be NO_INDEX
    double scale;
} Place;

typedef struct {
    Meter meter;
    Snmp snmp;
    VEC(Oid) oids;
    VEC(Place) places;
    VEC(double) values;
} SnmpMeter;

static int read_ports(Meter *meter, int stop_fd, Error *error)
{
    SnmpMeter *device = (SnmpMeter *)meter;
    vec_reserve(&device->values, device->oids.count);
    if (snmp_get_numbers(&device->snmp, device->oids.items, device->oids.count, stop_fd, device->values.items,
                         error) < 0)
        return -1;
    for (uint32_t i = 0; i < device->places.count; i++) {
        const Place *place = &device->places.items[i];
        double value = device->values.items[place->value] * place->scale;
        if (place->digits != NO_INDEX)
            value /= pow(10, device->values.items[place->digits]);
        if (isnan(value))
            error_set(error, ERROR_FAILED,
                      "%s has no such object; check 'preset', 'port' and 'group', or 'oid'",
                      device->snmp.address.shown);
        meter_report(meter, i, value);
    }
    return 0;
}

static void close_device(Meter *meter)
{
    SnmpMeter *device = (SnmpMeter *)meter;
    snmp_disconnect(&device->snmp);
    vec_free(&device->oids);
    vec_free(&device->places);
    vec_free(&device->values);
}

static int set_up(Meter *meter, const Yaml *map, Error *error)
{
    return snmp_read_settings(&meter->arena, map, &((SnmpMeter *)meter)->snmp, error);
}

// Returns its place in the request, or NO_INDEX if it is no OID.
static uint32_t add_oid(SnmpMeter *device, const char *pattern, uint32_t group, const char *port)
{
    Oid oid;
    bool good = oid_from_pattern(pattern, group, port, &oid);
    if (good)
        vec_push(&device->oids, oid);
    return good ? (uint32_t)device->oids.count - 1 : NO_INDEX;
}

static bool is_read_already(const SnmpMeter *device, uint32_t value)
{
    const Oid *oid = &device->oids.items[value];
    for (size_t i = 0; i < device->places.count; i++) {
        const Oid *other = &device->oids.items[device->places.items[i].value];
        if (other->count == oid->count &&
            memcmp(other->parts, oid->parts, oid->count * sizeof *oid->parts) == 0)
            return true;
    }
    return false;
}

static int choose_object(const Yaml *map, Object *object, MeterUnit *unit, Error *error)
{
    uint32_t preset = NO_INDEX;
    if (field_choice(yaml_get(map, "preset"), preset_names, &preset, error) < 0)
        return -1;
    bool has_port = yaml_get(map, "port"), has_oid = yaml_get(map, "oid");
    if (preset != NO_INDEX && !has_oid)
        *object = has_port ? presets[preset].port : presets[preset].whole;
    *unit = (MeterUnit){object->watts, false};
    if (field_text(yaml_get(map, "oid"), &object->oid, error) < 0 ||
        field_meter_unit(yaml_get(map, "unit"), unit, error) < 0)
        return -1;
    if (preset == NO_INDEX && !object->oid)
        return fields_refuse(
            map, error, "an SNMP meter needs a 'preset' such as netgear-gs110tp, or an 'oid' and its 'unit'");
    if (!object->oid)
        return fields_refuse(map, error, "the preset %s %s", yaml_get_text(map, "preset"),
                             has_port ? "has no power for single ports" : "needs a 'port'");
    if (unit->scale == 0)
        return fields_refuse(
            map, error,
            "an 'oid' needs its 'unit', such as W, 0.1W or mW: a value of 350 could be any of them");
    return 0;
}

static int add_node(Meter *meter, const Yaml *map, uint32_t node, Error *error)
{
    static const char *const whole_device[] = {NULL, NULL};
    SnmpMeter *device = (SnmpMeter *)meter;
    const char *const *ports = whole_device;
    Object object = {0};
    MeterUnit unit;
    uint32_t group = 1;
    if (choose_object(map, &object, &unit, error) < 0 ||
        field_count(yaml_get(map, "group"), &group, error) < 0 ||
        field_texts(&meter->arena, yaml_get(map, "port"), &ports, error) < 0)
        return -1;
    // A column's OID gets the port as its index.
    char *pattern = text_format("%s%s", object.oid, *ports && !strchr(object.oid, 'P') ? ".P" : "");
    int result = 0;
    do {
        Place place = {add_oid(device, pattern, group, *ports),
                       object.digits ? add_oid(device, object.digits, group, *ports) : NO_INDEX, unit.scale};
        char *name = *ports ? text_format("port-%s", *ports) : text_format("node");
        if (place.value == NO_INDEX)
            result = fields_refuse(map, error,
                                   "'oid' must be numbers with dots between, and 'port' a "
                                   "number, or in quotes a range: \"[1-8]\"");
        else if (is_read_already(device, place.value))
            result = fields_refuse(map, error, "%s of %s is named twice, so its energy would count twice",
                                   name, device->snmp.address.shown);
        Channel channel = channel_in_unit(name, COMPONENT_NODE, node, unit);
        channel.range_j = 0x1p32 * unit.scale;
        meter_add_channel(meter, channel);
        vec_push(&device->places, place);
        free(name);
    } while (result == 0 && *++ports);
    free(pattern);
    return result;
}

static const MeterOps ops = {"snmp", read_ports, close_device, false, false};
const MeterKind snmp_meter = {
    "snmp", KEYS(SNMP_KEYS), KEYS("preset", "port", "group", "oid", "unit"), sizeof(SnmpMeter), &ops,
    set_up, add_node};
