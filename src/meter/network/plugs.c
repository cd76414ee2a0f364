// Shelly and Tasmota plugs. Their energy counters are coarse, so their watts are read.
#include <math.h>

#include "base/json/find.h"
#include "base/text.h"
#include "device/plug.h"
#include "meter/kinds.h"

typedef struct {
    Meter meter;
    Plug plug;
    size_t dialect; // of a Shelly: the last that was tried
} PlugMeter;

// It takes `reply`.
static int report_watts(Meter *meter, Json *reply, double watts, Error *error)
{
    const Plug *plug = &((PlugMeter *)meter)->plug;
    if (!reply)
        return -1;
    json_free(reply);
    if (isnan(watts))
        return error_set(error, ERROR_FAILED, "%s gives no power for channel %u", plug->http.origin,
                         plug->channel);
    meter_report(meter, 0, watts);
    return 0;
}

static int read_shelly(Meter *meter, int stop_fd, Error *error)
{
    // From the second generation on a relay, a plain meter or a clamp; and the first generation.
    static const struct {
        const char *path, *watts;
    } dialects[] = {{"/rpc/Switch.GetStatus?id=", "/apower"},
                    {"/rpc/PM1.GetStatus?id=", "/apower"},
                    {"/rpc/EM1.GetStatus?id=", "/act_power"},
                    {"/meter/", "/power"}};
    Plug *plug = &((PlugMeter *)meter)->plug;
    size_t *dialect = &((PlugMeter *)meter)->dialect;
    Json *reply = NULL;
    for (size_t tries = 0; tries < COUNT_OF(dialects); tries++) {
        reply = plug_get(plug, text_format("%s%u", dialects[*dialect].path, plug->channel), stop_fd, error);
        if (reply || plug->http.status == 0 || plug->http.status == 401)
            break;
        *dialect = (*dialect + 1) % COUNT_OF(dialects);
    }
    bool valid = json_find_number(reply, "/is_valid") != 0;
    return report_watts(meter, reply, valid ? json_find_number(reply, dialects[*dialect].watts) : NAN, error);
}

static int read_tasmota(Meter *meter, int stop_fd, Error *error)
{
    Plug *plug = &((PlugMeter *)meter)->plug;
    Json *reply = http_get_json(&plug->http, "/cm?cmnd=Status%2010", stop_fd, error);
    // With several outlets it is a list.
    Json *power = json_find(reply, "/StatusSNS/ENERGY/Power"), *item = json_item(power, plug->channel);
    return report_watts(meter, reply, json_find_number(item || plug->channel > 0 ? item : power, ""), error);
}

static void close_plug(Meter *meter)
{
    http_disconnect(&((PlugMeter *)meter)->plug.http);
}

static int set_up(Meter *meter, const Yaml *map, Error *error)
{
    return plug_read_settings(&meter->arena, map, meter->ops == shelly_meter.ops ? PLUG_SHELLY : PLUG_TASMOTA,
                              &((PlugMeter *)meter)->plug, error);
}

static const MeterOps shelly_ops = {"shelly", read_shelly, close_plug, false, false};
static const MeterOps tasmota_ops = {"tasmota", read_tasmota, close_plug, false, false};
const MeterKind shelly_meter = {"shelly",    KEYS(PLUG_KEYS), NO_KEYS,       sizeof(PlugMeter),
                                &shelly_ops, set_up,          add_whole_node};
const MeterKind tasmota_meter = {"tasmota",    KEYS(PLUG_KEYS), NO_KEYS,       sizeof(PlugMeter),
                                 &tasmota_ops, set_up,          add_whole_node};
