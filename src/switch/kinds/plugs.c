// The relay of a Shelly or Tasmota plug.
#include <math.h>
#include <string.h>

#include "base/json/find.h"
#include "device/plug.h"
#include "switch/switch.h"

typedef struct {
    Switch power;
    Plug plug;
    bool is_first_generation;
} Relay;

// It takes `path`.
static Json *get(Relay *relay, char *path, Error *error)
{
    return plug_get(&relay->plug, path, relay->power.stop_fd, error);
}

// It takes `reply`. `is_on` is 1, 0 or NAN.
static int conclude(const Switch *power, Json *reply, double is_on, Supply *supply, Error *error)
{
    if (!reply)
        return -1;
    json_free(reply);
    if (isnan(is_on))
        return error_set(error, ERROR_FAILED, "there is no relay at %s", power->address);
    *supply = is_on != 0 ? SUPPLY_ON : SUPPLY_OFF;
    return 0;
}

static int read_shelly(Switch *power, Supply *supply, Error *error)
{
    Relay *relay = (Relay *)power;
    Json *reply = NULL;
    if (!relay->is_first_generation)
        reply = get(relay, text_format("/rpc/Switch.GetStatus?id=%u", relay->plug.channel), error);
    if (!reply && (relay->is_first_generation || relay->plug.http.status == 404)) {
        reply = get(relay, text_format("/relay/%u", relay->plug.channel), error);
        relay->is_first_generation |= reply != NULL;
    }
    return conclude(power, reply, json_find_number(reply, relay->is_first_generation ? "/ison" : "/output"),
                    supply, error);
}

static int set_shelly(Switch *power, bool on, Error *error)
{
    Relay *relay = (Relay *)power;
    Supply before;
    if (read_shelly(power, &before, error) < 0) // which finds out the generation
        return -1;
    Json *reply =
        get(relay,
            relay->is_first_generation
                ? text_format("/relay/%u?turn=%s", relay->plug.channel, on ? "on" : "off")
                : text_format("/rpc/Switch.Set?id=%u&on=%s", relay->plug.channel, on ? "true" : "false"),
            error);
    int result = reply ? 0 : -1;
    json_free(reply);
    return result;
}

// `argument` is empty to ask. A plug with one relay leaves its number out of the reply.
static int tell_tasmota(Switch *power, const char *argument, Supply *supply, Error *error)
{
    Relay *relay = (Relay *)power;
    Json *reply = get(relay, text_format("/cm?cmnd=Power%u%s", relay->plug.channel + 1, argument), error);
    char *key = text_format("/POWER%u", relay->plug.channel + 1);
    const char *state = json_find_text(reply, json_find(reply, key) || relay->plug.channel ? key : "/POWER");
    free(key);
    bool is_on = state && strcasecmp(state, "ON") == 0, is_off = state && strcasecmp(state, "OFF") == 0;
    return conclude(power, reply, is_on || is_off ? (double)is_on : NAN, supply, error);
}

static int read_tasmota(Switch *power, Supply *supply, Error *error)
{
    return tell_tasmota(power, "", supply, error);
}

static int set_relay(Switch *power, bool on, Error *error)
{
    Supply after;
    return power->kind == &shelly_switch ? set_shelly(power, on, error)
                                         : tell_tasmota(power, on ? "%20On" : "%20Off", &after, error);
}

static int turn_on(Switch *power, Error *error)
{
    return set_relay(power, true, error);
}

static int cut(Switch *power, Error *error)
{
    return set_relay(power, false, error);
}

static int set_up(Switch *power, const Yaml *map, Error *error)
{
    Plug *plug = &((Relay *)power)->plug;
    if (plug_read_settings(&power->arena, map, power->kind == &shelly_switch ? PLUG_SHELLY : PLUG_TASMOTA,
                           plug, error) < 0)
        return -1;
    switch_set_address(power, text_format("channel %u of %s", plug->channel, plug->http.origin));
    return 0;
}

static void disconnect(Switch *power)
{
    http_disconnect(&((Relay *)power)->plug.http);
}

#define PLUG                                                                                          \
    .keys = KEYS(PLUG_KEYS), .size = sizeof(Relay), .set_up = set_up, .turn_on = turn_on, .cut = cut, \
    .close = disconnect

const SwitchKind shelly_switch = {.name = "shelly", .read = read_shelly, .meter = &shelly_meter, PLUG};
const SwitchKind tasmota_switch = {.name = "tasmota", .read = read_tasmota, .meter = &tasmota_meter, PLUG};
