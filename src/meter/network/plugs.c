// Shelly and Tasmota plugs. Their energy counters are coarse, so their watts are read.
#include <math.h>

#include "base/json_find.h"
#include "base/text.h"
#include "device/http.h"
#include "meter/kinds.h"

typedef struct {
    Meter meter;
    Http http;
    uint32_t outlet; // from 0
    size_t dialect;  // of a Shelly: the last that was tried
} Plug;

static int report_watts(Plug *plug, Json *reply, double watts, Error *error)
{
    if (!reply)
        return -1;
    json_free(reply);
    if (isnan(watts))
        return error_set(error, ERROR_FAILED, "%s gives no power for channel %u", plug->http.origin,
                         plug->outlet);
    meter_report(&plug->meter, 0, watts);
    return 0;
}

static int read_shelly(Meter *meter, int stop_fd, Error *error)
{
    // A relay or a plain meter from the second generation on, and the first generation.
    static const struct {
        const char *path, *watts;
    } dialects[] = {{"/rpc/Switch.GetStatus?id=", "/apower"},
                    {"/rpc/PM1.GetStatus?id=", "/apower"},
                    {"/meter/", "/power"}};
    Plug *plug = (Plug *)meter;
    Json *reply = NULL;
    for (size_t tries = 0; tries < COUNT_OF(dialects); tries++) {
        char *path = text_format("%s%u", dialects[plug->dialect].path, plug->outlet);
        reply = http_get_json(&plug->http, path, stop_fd, error);
        free(path);
        if (reply || plug->http.status == 0 || plug->http.status == 401)
            break;
        plug->dialect = (plug->dialect + 1) % COUNT_OF(dialects);
    }
    bool valid = json_find_number(reply, "/is_valid") != 0;
    return report_watts(plug, reply, valid ? json_find_number(reply, dialects[plug->dialect].watts) : NAN,
                        error);
}

static int read_tasmota(Meter *meter, int stop_fd, Error *error)
{
    Plug *plug = (Plug *)meter;
    Json *reply = http_get_json(&plug->http, "/cm?cmnd=Status%2010", stop_fd, error);
    // With several outlets it is a list.
    Json *power = json_find(reply, "/StatusSNS/ENERGY/Power"), *item = json_item(power, plug->outlet);
    return report_watts(plug, reply, json_find_number(item || plug->outlet > 0 ? item : power, ""), error);
}

static void close_plug(Meter *meter)
{
    http_disconnect(&((Plug *)meter)->http);
}

static int set_up(Meter *meter, const Yaml *map, Error *error)
{
    Plug *plug = (Plug *)meter;
    if (http_read_settings(&meter->arena, map, "http", &plug->http, error) < 0)
        return -1;
    plug->http.login.may_digest = meter->ops->read == read_shelly;
    return field_count(yaml_get(map, "channel"), &plug->outlet, error);
}

static const MeterOps shelly_ops = {"shelly", read_shelly, close_plug, false, false};
static const MeterOps tasmota_ops = {"tasmota", read_tasmota, close_plug, false, false};
const MeterKind shelly_meter = {
    "shelly", KEYS(HTTP_KEYS, "channel"), NO_KEYS, sizeof(Plug), &shelly_ops, set_up, add_whole_node};
const MeterKind tasmota_meter = {
    "tasmota", KEYS(HTTP_KEYS, "channel"), NO_KEYS, sizeof(Plug), &tasmota_ops, set_up, add_whole_node};
