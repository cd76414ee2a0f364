// A BMC, reached through ipmitool: over the network, or with no `host` this machine's own.
#pragma once

#include "base/text.h"
#include "device/address.h"
#include "device/secret.h"

#define IPMI_KEYS "host", "user", SECRET_KEYS("password"), "cipher", "privilege"

typedef struct {
    Address address;
    const char *user, *password, *cipher, *privilege;
} Ipmi;

int ipmi_read_settings(Arena *arena, const Yaml *map, Ipmi *ipmi, Error *error);
// Runs one ipmitool command, whose words end with a NULL. It gives up when `stop_fd` becomes readable.
int ipmi_run(const Ipmi *ipmi, const char *const *words, int stop_fd, Text *output, Error *error);
