// Where a device is on the network: HOST, HOST:PORT or [IPV6]:PORT.
#pragma once

#include "base/yaml/yaml.h"

typedef struct {
    const char *host, *port;
    const char *shown; // as the settings have it
} Address;

int address_read(Arena *arena, const Yaml *member, const char *usual_port, Address *address, Error *error);
