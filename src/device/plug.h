// What the meters and switches of smart plugs share.
#pragma once

#include "device/http.h"

#define PLUG_KEYS HTTP_KEYS, "channel"

typedef enum {
    PLUG_SHELLY,
    PLUG_TASMOTA,
} PlugMake;

typedef struct {
    Http http;
    uint32_t channel; // from 0
} Plug;

int plug_read_settings(Arena *arena, const Yaml *map, PlugMake make, Plug *plug, Error *error);
// As http_get_json(). It takes `path`.
Json *plug_get(Plug *plug, char *path, int stop_fd, Error *error);
