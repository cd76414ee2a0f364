// A server's chassis, through its BMC and IPMI.
#include "device/ipmi.h"

#include <string.h>

#include "switch/uuid.h"

typedef struct {
    Switch power;
    Ipmi ipmi;
    Text output;
} Bmc;

// NULL on failure.
static const char *ask(Switch *power, const char *const *words, Error *error)
{
    Bmc *bmc = (Bmc *)power;
    bmc->output.count = 0;
    return ipmi_run(&bmc->ipmi, words, power->stop_fd, &bmc->output, error) < 0 ? NULL
                                                                                : text_string(&bmc->output);
}

static int read_chassis(Switch *power, Supply *supply, Error *error)
{
    const char *said = ask(power, KEYS("chassis", "power", "status"), error);
    if (!said)
        return -1;
    if (!strstr(said, "Power is on") && !strstr(said, "Power is off"))
        return error_set(error, ERROR_FAILED, "%s does not say whether the chassis is on", power->address);
    *supply = strstr(said, "Power is on") ? SUPPLY_ON : SUPPLY_OFF;
    return 0;
}

static int turn_on(Switch *power, Error *error)
{
    return ask(power, KEYS("chassis", "power", "on"), error) ? 0 : -1;
}

static int ask_halt(Switch *power, Error *error)
{
    return ask(power, KEYS("chassis", "power", "soft"), error) ? 0 : -1;
}

static int cut(Switch *power, Error *error)
{
    return ask(power, KEYS("chassis", "power", "off"), error) ? 0 : -1;
}

// Get System GUID, raw, since versions of `mc guid` order its bytes differently. IPMI does not promise that
// it is the UUID of SMBIOS, so another one proves nothing.
static Match identify(Switch *power, const Identity *node, Error *why)
{
    const char *said = ask(power, KEYS("raw", "0x06", "0x37"), why);
    return said && uuid_compare(node->uuid, said, why) == MATCH_YES ? MATCH_YES : MATCH_UNSURE;
}

static int set_up(Switch *power, const Yaml *map, Error *error)
{
    Ipmi *ipmi = &((Bmc *)power)->ipmi;
    if (!yaml_get(map, "host"))
        return fields_refuse(map, error, "an IPMI switch needs 'host', the address of the node's BMC");
    if (ipmi_read_settings(&power->arena, map, ipmi, error) < 0)
        return -1;
    // A BMC refuses a session above the user's privilege, so any answer shows the right to switch.
    if (strcmp(ipmi->privilege, "user") == 0)
        return fields_refuse(map, error, "switching needs the privilege operator or administrator");
    switch_set_address(power, text_format("the BMC at %s", ipmi->address.shown));
    return 0;
}

static void release(Switch *power)
{
    vec_free(&((Bmc *)power)->output);
}

const SwitchKind ipmi_switch = {
    .name = "ipmi",
    .keys = KEYS(IPMI_KEYS),
    .size = sizeof(Bmc),
    .set_up = set_up,
    .turn_on = turn_on,
    .read = read_chassis,
    .ask_halt = ask_halt,
    .cut = cut,
    .identify = identify,
    .close = release,
    .meter = &ipmi_meter,
};
