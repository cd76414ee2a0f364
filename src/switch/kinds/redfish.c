// A computer system, through its BMC and Redfish. The resource is found by following links, once.
#include <string.h>

#include "base/json/find.h"
#include "device/redfish.h"
#include "switch/uuid.h"

#define RESET "/Actions/#ComputerSystem.Reset"

typedef struct {
    Switch power;
    Http http;
    const char *id;   // NULL for the only one
    const char *path; // NULL until it is found
} System;

static Json *get(System *system, const char *path, Error *error)
{
    return http_get_json(&system->http, path, system->power.stop_fd, error);
}

static int discover(System *system, Error *error)
{
    Json *root = redfish_get_root(&system->http, system->power.stop_fd, error);
    const char *link = json_find_text(root, "/Systems/@odata.id");
    Json *all = link ? get(system, link, error) : NULL;
    const char *path =
        all || (root && !link) ? redfish_choose_system(&system->http, all, system->id, error) : NULL;
    system->path = path ? arena_copy_text(&system->power.arena, path) : NULL;
    json_free(all);
    json_free(root);
    return system->path ? 0 : -1;
}

static Json *fetch(Switch *power, Error *error)
{
    System *system = (System *)power;
    return system->path || discover(system, error) == 0 ? get(system, system->path, error) : NULL;
}

// A system that is on its way, either way, still has power.
static int read_system(Switch *power, Supply *supply, Error *error)
{
    Json *resource = fetch(power, error);
    const char *state = json_find_text(resource, "/PowerState");
    if (state)
        *supply = strcmp(state, "Off") == 0 ? SUPPLY_OFF : SUPPLY_ON;
    else if (resource)
        error_set(error, ERROR_FAILED, "%s reports no PowerState", power->address);
    json_free(resource);
    return state ? 0 : -1;
}

// A system that lists no values is taken to allow all.
static bool allows(Json *resource, const char *type)
{
    Json *values = json_find(resource, RESET "/ResetType@Redfish.AllowableValues"), *value;
    for (size_t i = 0; (value = json_item(values, i)); i++)
        if (json_find_text(value, "") && strcmp(json_find_text(value, ""), type) == 0)
            return true;
    return !values;
}

// `otherwise` may be NULL.
static int reset(Switch *power, const char *type, const char *otherwise, Error *error)
{
    Json *resource = fetch(power, error);
    if (!resource)
        return -1;
    const char *target = json_find_text(resource, RESET "/target"),
               *chosen = otherwise && !allows(resource, type) ? otherwise : type;
    char *body = text_format("{\"ResetType\":\"%s\"}", chosen);
    int result = target && allows(resource, chosen)
                     ? http_post(&((System *)power)->http, target, body, power->stop_fd, error)
                     : error_set(error, ERROR_FAILED, "%s does not offer the reset %s", power->address, type);
    free(body);
    json_free(resource);
    return result;
}

static int turn_on(Switch *power, Error *error)
{
    return reset(power, "On", "ForceOn", error);
}

static int ask_halt(Switch *power, Error *error)
{
    return reset(power, "GracefulShutdown", NULL, error);
}

static int cut(Switch *power, Error *error)
{
    return reset(power, "ForceOff", NULL, error);
}

static Match identify(Switch *power, const Identity *node, Error *why)
{
    Json *resource = fetch(power, why);
    Match match = resource ? uuid_compare(node->uuid, json_find_text(resource, "/UUID"), why) : MATCH_UNSURE;
    json_free(resource);
    return match;
}

static int set_up(Switch *power, const Yaml *map, Error *error)
{
    System *system = (System *)power;
    if (http_read_settings(&power->arena, map, "https", &system->http, error) < 0 ||
        field_text(yaml_get(map, "system"), &system->id, error) < 0)
        return -1;
    switch_set_address(power, system->id ? text_format("system %s of %s", system->id, system->http.origin)
                                         : text_format("the BMC at %s", system->http.origin));
    return 0;
}

static void disconnect(Switch *power)
{
    http_disconnect(&((System *)power)->http);
}

const SwitchKind redfish_switch = {
    .name = "redfish",
    .keys = KEYS(REDFISH_KEYS),
    .size = sizeof(System),
    .set_up = set_up,
    .turn_on = turn_on,
    .read = read_system,
    .ask_halt = ask_halt,
    .cut = cut,
    .identify = identify,
    .close = disconnect,
};
