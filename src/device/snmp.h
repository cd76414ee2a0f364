// A device that speaks SNMP version 2c or 3. It is for one thread at a time.
#pragma once

#include <stdbool.h>

#include "device/address.h"
#include "device/secret.h"
#include "modules/snmp.h"

#define SNMP_KEYS                                                                         \
    "host", SECRET_KEYS("community"), "user", "auth", SECRET_KEYS("password"), "privacy", \
        SECRET_KEYS("privacy_password")

typedef struct {
    Address address;
    SnmpLogin login;
    const SnmpModule *module;
    SnmpSession *session;
    size_t most_oids; // in one request
} Snmp;

int snmp_read_settings(Arena *arena, const Yaml *map, Snmp *snmp, Error *error);
// In as few requests as the device takes. A missing value is NAN.
int snmp_get_numbers(Snmp *snmp, const Oid *oids, size_t count, int stop_fd, double *values, Error *error);
int snmp_set_number(Snmp *snmp, const Oid *oid, long value, int stop_fd, Error *error);
void snmp_disconnect(Snmp *snmp);
// Numbers with dots between them, and perhaps before.
bool oid_parse(const char *text, Oid *oid);
// The same, where G stands for the group or unit of a stack, and P for the port, which may be NULL.
bool oid_from_pattern(const char *pattern, uint32_t group, const char *port, Oid *oid);
