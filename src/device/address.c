#include "device/address.h"

#include <stdlib.h>
#include <string.h>

#include "base/yaml/fields.h"

int address_read(Arena *arena, const Yaml *member, const char *usual_port, Address *address, Error *error)
{
    if (field_text(member, &address->shown, error) < 0)
        return -1;
    const char *host = address->shown, *colon = strrchr(host, ':'), *bracket = strchr(host, ']');
    bool bracketed = *host == '[' && bracket;
    bool has_port = colon && (bracketed ? colon == bracket + 1 : colon == strchr(host, ':'));
    const char *end = bracketed ? bracket : (has_port ? colon : strchr(host, '\0'));
    address->host = arena_copy_bytes(arena, host + bracketed, (size_t)(end - host) - bracketed);
    address->port = has_port ? colon + 1 : usual_port;
    char *rest;
    long port = strtol(address->port, &rest, 10);
    if (!*address->host || *address->host == '-' || strpbrk(address->host, "/@ ") || *rest || port < 1 ||
        port > 65535)
        return fields_refuse(member, error, "%s must be a name or address, with or without a :PORT",
                             member->key);
    return 0;
}
