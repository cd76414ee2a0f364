// Any commands, run on this host. After a `halt`, `off` cuts the power; with none, `off` is the orderly stop.
#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "switch/switch.h"

#define TIMEOUT_S 60

typedef struct {
    Switch power;
    const char *on, *off, *state;
} Commands;

static int run(const Switch *power, const char *key, const char *command, Text *output, Error *error)
{
    Text unwanted = {0};
    int result = switch_run(power, command, NULL, TIMEOUT_S, output ? output : &unwanted, error);
    vec_free(&unwanted);
    return result < 0 ? error_prefix(error, "the switch's command for '%s'", key) : 0;
}

static int turn_on(Switch *power, Error *error)
{
    return run(power, "on", ((Commands *)power)->on, NULL, error);
}

static int turn_off(Switch *power, Error *error)
{
    return run(power, "off", ((Commands *)power)->off, NULL, error);
}

static int read_state(Switch *power, Supply *supply, Error *error)
{
    const char *command = ((Commands *)power)->state;
    Text output = {0};
    if (!command)
        return 0;
    int result = run(power, "state", command, &output, error);
    const char *word = "";
    text_string(&output);
    for (char *rest = output.items, *next; (next = strsep(&rest, " \t\r\n"));)
        word = *next ? next : word;
    if (result == 0 && strcasecmp(word, "on") != 0 && strcasecmp(word, "off") != 0)
        result = error_set(error, ERROR_FAILED,
                           "the switch's command for 'state' must end with the word on or off");
    if (result == 0)
        *supply = strcasecmp(word, "on") == 0 ? SUPPLY_ON : SUPPLY_OFF;
    vec_free(&output);
    return result;
}

static int set_up(Switch *power, const Yaml *map, Error *error)
{
    Commands *commands = (Commands *)power;
    if (switch_read_command(power, "on", &commands->on, error) < 0 ||
        switch_read_command(power, "off", &commands->off, error) < 0 ||
        switch_read_command(power, "state", &commands->state, error) < 0)
        return -1;
    if (!commands->on || !commands->off)
        return fields_refuse(map, error, "a switch of the kind command needs 'on' and 'off'");
    power->needs_cut = power->halt;
    // A command that is told the node's name has no port to get wrong.
    power->is_vouched_for |= strstr(yaml_get_text(map, "off"), "{name}") != NULL;
    uint64_t number = hash_bytes(0, commands->off, strlen(commands->off));
    switch_set_address(power, text_format("the command %012" PRIx64, number >> 16));
    return 0;
}

const SwitchKind command_switch = {
    .name = "command",
    .keys = KEYS("on", "off", "state"),
    .size = sizeof(Commands),
    .set_up = set_up,
    .turn_on = turn_on,
    .read = read_state,
    .ask_halt = turn_off,
    .cut = turn_off,
};
