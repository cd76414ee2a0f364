#include "switch/switch.h"

#include <libgen.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/text.h"

#define USUAL_SHELL "ssh -o BatchMode=yes -o ConnectTimeout=5 {name} sh"
#define HOST_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"
#define USUAL_SETTLE_S 30

static const SwitchKind *const kinds[] = {&snmp_switch,    &ipmi_switch,    &redfish_switch,
                                          &shelly_switch,  &tasmota_switch, &wake_on_lan_switch,
                                          &command_switch, &slurm_switch};
static const char *const common_keys[] = {
    "kind",       "shell",      "halt",  "harmless", "verified_by_hand", "boots_at_once", "cycles_an_hour",
    "boot_limit", "halt_limit", "pulse", NULL};

void switch_set_address(Switch *power, char *text)
{
    power->address = arena_copy_text(&power->arena, text);
    free(text);
}

static const char *with_name(Switch *power, const char *pattern)
{
    Text text = {0};
    for (const char *mark; (mark = strstr(pattern, "{name}")); pattern = mark + strlen("{name}"))
        text_add_format(&text, "%.*s%s", (int)(mark - pattern), pattern, power->node);
    text_add(&text, pattern);
    return text_keep(&text, &power->arena);
}

int switch_read_command(Switch *power, const char *key, const char **command, Error *error)
{
    const Yaml *member = yaml_get(power->map, key);
    const char *pattern = NULL;
    if (field_text(member, &pattern, error) < 0)
        return -1;
    if (pattern && !pattern[strspn(pattern, " \t\n")])
        return fields_refuse(member, error, "%s is empty", key);
    if (pattern)
        *command = with_name(power, pattern);
    return 0;
}

#define COMMAND_WORDS(power, command) KEYS("env", "-C", (power)->folder, "/bin/sh", "-c", (command))

int switch_start(const Switch *power, const char *command, const char *input, Child *child, Error *error)
{
    return child_start(child, COMMAND_WORDS(power, command), input, error);
}

int switch_run(const Switch *power, const char *command, const char *input, double timeout_s, Text *output,
               Error *error)
{
    return child_run(COMMAND_WORDS(power, command), input, power->stop_fd, timeout_s, output, error);
}

static const SwitchKind *find_kind(const Yaml *map, Error *error)
{
    const char *names[COUNT_OF(kinds) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        names[i] = kinds[i]->name;
    if (!yaml_get(map, "kind")) {
        fields_refuse(map, error, "a switch is a map with a 'kind', such as snmp, ipmi, redfish or command");
        return NULL;
    }
    uint32_t kind = 0;
    if (field_choice(yaml_get(map, "kind"), names, &kind, error) < 0)
        return NULL;
    VEC(const char *) keys = {0};
    for (const char *const *key = kinds[kind]->keys; *key; key++)
        vec_push(&keys, *key);
    for (size_t i = 0; i < COUNT_OF(common_keys); i++)
        vec_push(&keys, common_keys[i]);
    int result = fields_check_keys(map, "this switch", keys.items, error);
    vec_free(&keys);
    return result < 0 ? NULL : kinds[kind];
}

static int read_time(const Yaml *map, const char *key, double *seconds, Error *error)
{
    if (field_quantity(yaml_get(map, key), QUANTITY_SECONDS, seconds, error) < 0)
        return -1;
    return yaml_get(map, key) && (*seconds <= 0 || *seconds > 86400)
               ? fields_refuse(yaml_get(map, key), error, "%s must be above 0, and at most a day", key)
               : 0;
}

static int read_limits(Switch *power, const Node *node, Error *error)
{
    const Yaml *map = power->map;
    power->boots_at_once = 8;
    power->cycles_an_hour = 6;
    power->settle_s = node->shutdown_s > 0 ? node->shutdown_s : USUAL_SETTLE_S;
    power->boot_limit_s = fmax(300, 2 * node->boot_s);
    power->halt_limit_s = fmax(120, 2 * power->settle_s);
    power->pulse_s = 4;
    if (field_count(yaml_get(map, "boots_at_once"), &power->boots_at_once, error) < 0 ||
        field_count(yaml_get(map, "cycles_an_hour"), &power->cycles_an_hour, error) < 0 ||
        read_time(map, "boot_limit", &power->boot_limit_s, error) < 0 ||
        read_time(map, "halt_limit", &power->halt_limit_s, error) < 0 ||
        read_time(map, "pulse", &power->pulse_s, error) < 0)
        return -1;
    if (power->boots_at_once == 0 || power->cycles_an_hour == 0)
        return fields_refuse(map, error, "boots_at_once and cycles_an_hour must be at least 1");
    return 0;
}

static int read_access(Switch *power, Error *error)
{
    const Yaml *map = power->map;
    power->shell = with_name(power, USUAL_SHELL);
    static const char *const none[] = {NULL};
    power->harmless = none;
    if (switch_read_command(power, "shell", &power->shell, error) < 0 ||
        switch_read_command(power, "halt", &power->halt, error) < 0 ||
        field_texts(&power->arena, yaml_get(map, "harmless"), &power->harmless, error) < 0 ||
        field_bool(yaml_get(map, "verified_by_hand"), &power->is_vouched_for, error) < 0)
        return -1;
    if (strcasecmp(power->shell, "none") == 0)
        power->shell = NULL;
    if (!power->halt && !power->kind->ask_halt)
        return fields_refuse(
            map, error,
            "this switch needs 'halt', the command that stops the node in good order, such as "
            "'sudo poweroff'");
    if (power->halt && !power->shell)
        return fields_refuse(map, error, "'halt' runs on the node, so it needs a 'shell'");
    power->needs_cut = !power->kind->ask_halt && power->kind->cut;
    return 0;
}

static void find_file(Switch *power)
{
    Text path = {0};
    char *here = getcwd(NULL, 0);
    power->file = arena_copy_text(&power->arena, path_join(&path, here, yaml_get(power->map, "kind")->file));
    power->folder = arena_copy_text(&power->arena, dirname(arena_copy_text(&power->arena, power->file)));
    free(here);
    vec_free(&path);
}

Switch *switch_open(const Node *node, Error *error)
{
    const Yaml *map = node->power_switch;
    const SwitchKind *kind = find_kind(map, error);
    if (!kind)
        return NULL;
    // The name goes into commands as it is.
    if (node->name[strspn(node->name, HOST_LETTERS)] || *node->name == '-') {
        fields_refuse(map, error, "'%s' has a switch, so it needs a host's name: letters, digits and . _ -",
                      node->name);
        return NULL;
    }
    Switch *power = memory_zeroed(1, kind->size);
    *power = (Switch){.kind = kind, .map = map, .node = node->name, .stop_fd = -1};
    find_file(power);
    if (read_limits(power, node, error) == 0 && read_access(power, error) == 0 &&
        kind->set_up(power, map, error) == 0)
        return power;
    switch_close(power);
    return NULL;
}

void switch_close(Switch *power)
{
    if (!power)
        return;
    if (power->kind->close)
        power->kind->close(power);
    arena_free(&power->arena);
    free(power);
}

int switch_read(Switch *power, Supply *supply, Error *error)
{
    *supply = SUPPLY_UNKNOWN;
    return power->kind->read ? power->kind->read(power, supply, error) : 0;
}
