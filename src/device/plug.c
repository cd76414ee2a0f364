#include "device/plug.h"

#include "base/yaml/fields.h"

int plug_read_settings(Arena *arena, const Yaml *map, PlugMake make, Plug *plug, Error *error)
{
    if (http_read_settings(arena, map, "http", &plug->http, error) < 0 ||
        field_count(yaml_get(map, "channel"), &plug->channel, error) < 0)
        return -1;
    plug->http.login.may_digest = make == PLUG_SHELLY;
    // With its default settings, Tasmota hangs up on any request that does not come from its own pages.
    if (make == PLUG_TASMOTA)
        plug->http.if_silent = "; if the plug is there, enter 'SetOption128 1' in its console";
    // Tasmota counts from 1, and its Power0 is every relay at once.
    return plug->channel > UINT8_MAX
               ? fields_refuse(yaml_get(map, "channel"), error, "channel must be from 0 to %d", UINT8_MAX)
               : 0;
}

Json *plug_get(Plug *plug, char *path, int stop_fd, Error *error)
{
    Json *reply = http_get_json(&plug->http, path, stop_fd, error);
    free(path);
    return reply;
}
