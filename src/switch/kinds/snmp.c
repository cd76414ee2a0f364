// A port of a PoE switch, or an outlet of a PDU.
#include "device/snmp.h"

#include <math.h>
#include <string.h>

#include "switch/switch.h"

#define POE_ENABLE "1.3.6.1.2.1.105.1.1.1.3.G.P"       // RFC 3621
#define MAC_TABLE "1.3.6.1.2.1.17.4.3.1.2"             // RFC 4188
#define MAC_TABLE_OF_VLAN "1.3.6.1.2.1.17.7.1.2.2.1.2" // RFC 4363

typedef struct {
    const char *command, *state; // patterns of OIDs
    uint32_t turn_on, turn_off, is_on, is_off;
    bool has_mac_table; // whose ports are numbered as those that give power
} Preset;

static const char *const preset_names[] = {
    "netgear-gs110tp", "netgear-smart", "netgear-managed", "rfc3621", "cisco", "raritan", "apc", NULL};
static const Preset presets[] = {
    {POE_ENABLE, POE_ENABLE, 1, 2, 1, 2, true},
    {POE_ENABLE, POE_ENABLE, 1, 2, 1, 2, true},
    {POE_ENABLE, POE_ENABLE, 1, 2, 1, 2, true},
    {POE_ENABLE, POE_ENABLE, 1, 2, 1, 2, true},
    {POE_ENABLE, POE_ENABLE, 1, 2, 1, 2, false},
    {"1.3.6.1.4.1.13742.6.4.1.2.1.2.G.P", "1.3.6.1.4.1.13742.6.4.1.2.1.3.G.P", 1, 0, 7, 8, false},
    {"1.3.6.1.4.1.318.1.1.26.9.2.4.1.5.P", "1.3.6.1.4.1.318.1.1.26.9.2.3.1.5.P", 1, 2, 2, 1, false},
};

typedef struct {
    Switch power;
    Snmp snmp;
    Preset preset;
    Oid command, state;
    uint32_t port, vlan;
} Port;

static int read_port(Switch *power, Supply *supply, Error *error)
{
    Port *port = (Port *)power;
    double value;
    if (snmp_get_numbers(&port->snmp, &port->state, 1, power->stop_fd, &value, error) < 0)
        return -1;
    if (isnan(value))
        return error_set(error, ERROR_FAILED, "there is no %s; check 'preset', 'port' and 'group'",
                         power->address);
    if (value != port->preset.is_on && value != port->preset.is_off)
        return error_set(error, ERROR_FAILED, "%s is in the state %g, neither on nor off", power->address,
                         value);
    *supply = value == port->preset.is_on ? SUPPLY_ON : SUPPLY_OFF;
    return 0;
}

static int turn_on(Switch *power, Error *error)
{
    Port *port = (Port *)power;
    return snmp_set_number(&port->snmp, &port->command, port->preset.turn_on, power->stop_fd, error);
}

static int cut(Switch *power, Error *error)
{
    Port *port = (Port *)power;
    return snmp_set_number(&port->snmp, &port->command, port->preset.turn_off, power->stop_fd, error);
}

// SNMP has no way to ask, so a port that is on is told to be on.
static int check_rights(Switch *power, Error *error)
{
    Supply supply = SUPPLY_UNKNOWN;
    if (read_port(power, &supply, error) < 0)
        return -1;
    return supply == SUPPLY_ON && turn_on(power, error) < 0
               ? error_prefix(error, "this login cannot switch %s", power->address)
               : 0;
}

static Oid row_of(const char *table, uint32_t vlan, const char *mac)
{
    Oid oid;
    oid_parse(table, &oid);
    if (vlan)
        oid.parts[oid.count++] = vlan;
    for (size_t byte = 0; byte < 6; byte++)
        oid.parts[oid.count++] = (uint32_t)strtoul(mac + 3 * byte, NULL, 16);
    return oid;
}

static Match identify(Switch *power, const Identity *node, Error *why)
{
    Port *port = (Port *)power;
    Match match = MATCH_UNSURE;
    error_set(why, ERROR_FAILED,
              port->preset.has_mac_table ? "the switch's MAC table does not list the node"
                                         : "this device has no MAC table to go by");
    for (uint32_t i = 0; port->preset.has_mac_table && i < node->mac_count && match != MATCH_YES; i++) {
        Oid rows[] = {row_of(MAC_TABLE_OF_VLAN, port->vlan, node->macs[i]),
                      row_of(MAC_TABLE, 0, node->macs[i])};
        double ports[COUNT_OF(rows)];
        if (snmp_get_numbers(&port->snmp, rows, COUNT_OF(rows), power->stop_fd, ports, why) < 0)
            return match;
        double seen = ports[0] > 0 ? ports[0] : ports[1];
        if (!(seen > 0))
            continue;
        match = seen == port->port ? MATCH_YES : MATCH_NO;
        error_set(why, ERROR_FAILED, "the switch's MAC table has %s on port %g", node->macs[i], seen);
    }
    return match;
}

static int choose_objects(const Yaml *map, Preset *preset, Error *error)
{
    uint32_t chosen = NO_INDEX;
    const Yaml *oid = yaml_get(map, "oid");
    if (field_choice(yaml_get(map, "preset"), preset_names, &chosen, error) < 0)
        return -1;
    if (chosen != NO_INDEX && !oid) {
        *preset = presets[chosen];
        return 0;
    }
    if (chosen != NO_INDEX || !oid || !yaml_get(map, "on") || !yaml_get(map, "off"))
        return fields_refuse(
            map, error,
            "an SNMP switch needs either a 'preset' such as netgear-gs110tp, or an 'oid' with "
            "its values for 'on' and 'off'");
    if (field_text(oid, &preset->command, error) < 0 ||
        field_count(yaml_get(map, "on"), &preset->turn_on, error) < 0 ||
        field_count(yaml_get(map, "off"), &preset->turn_off, error) < 0)
        return -1;
    *preset = (Preset){preset->command,
                       preset->command,
                       preset->turn_on,
                       preset->turn_off,
                       preset->turn_on,
                       preset->turn_off,
                       false};
    return preset->is_on == preset->is_off ? fields_refuse(map, error, "'on' and 'off' must differ") : 0;
}

// A column's OID gets the port as its index.
static bool find_object(const char *pattern, uint32_t group, uint32_t port, Oid *oid)
{
    char *whole = text_format("%s%s", pattern, strchr(pattern, 'P') ? "" : ".P"),
         *index = text_format("%u", port);
    bool good = oid_from_pattern(whole, group, index, oid);
    free(whole);
    free(index);
    return good;
}

static int set_up(Switch *power, const Yaml *map, Error *error)
{
    Port *port = (Port *)power;
    uint32_t group = 1;
    port->vlan = 1;
    if (!yaml_get(map, "port"))
        return fields_refuse(map, error, "the switch of %s needs a 'port'", power->node);
    if (snmp_read_settings(&power->arena, map, &port->snmp, error) < 0 ||
        choose_objects(map, &port->preset, error) < 0 ||
        field_count(yaml_get(map, "port"), &port->port, error) < 0 ||
        field_count(yaml_get(map, "group"), &group, error) < 0 ||
        field_count(yaml_get(map, "vlan"), &port->vlan, error) < 0)
        return -1;
    if (!find_object(port->preset.command, group, port->port, &port->command) ||
        !find_object(port->preset.state, group, port->port, &port->state))
        return fields_refuse(map, error, "'oid' must be numbers with dots between");
    // A stack numbers its bridge's ports through, and those that give power for each unit.
    port->preset.has_mac_table &= group == 1;
    const char *host = port->snmp.address.shown;
    switch_set_address(power, group == 1 ? text_format("port %u of %s", port->port, host)
                                         : text_format("port %u/%u of %s", group, port->port, host));
    return 0;
}

static void disconnect(Switch *power)
{
    snmp_disconnect(&((Port *)power)->snmp);
}

const SwitchKind snmp_switch = {
    .name = "snmp",
    .keys = KEYS(SNMP_KEYS, "preset", "port", "group", "vlan", "oid", "on", "off"),
    .size = sizeof(Port),
    .set_up = set_up,
    .turn_on = turn_on,
    .read = read_port,
    .cut = cut,
    .identify = identify,
    .check_rights = check_rights,
    .close = disconnect,
    .meter = &snmp_meter,
};
