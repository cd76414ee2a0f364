// A node that its own `halt` stops or suspends, and that a magic packet wakes.
#include <ctype.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "device/address.h"
#include "switch/switch.h"

enum {
    MAC_BYTES = 6,
    REPEATS = 16
};

typedef struct {
    Switch power;
    Address address;
    uint8_t mac[MAC_BYTES];
    char mac_text[18];
} Sleeper;

static int send_packet(Switch *power, Error *error)
{
    const Sleeper *sleeper = (Sleeper *)power;
    uint8_t packet[1 + REPEATS][MAC_BYTES];
    memset(packet[0], 0xff, MAC_BYTES);
    for (size_t i = 1; i <= REPEATS; i++)
        memcpy(packet[i], sleeper->mac, MAC_BYTES);
    struct addrinfo *found, wanted = {.ai_socktype = SOCK_DGRAM};
    int cause = getaddrinfo(sleeper->address.host, sleeper->address.port, &wanted, &found);
    if (cause)
        return error_set(error, ERROR_FAILED, "cannot find %s: %s", sleeper->address.host,
                         gai_strerror(cause));
    int fd = socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0), result = 0;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_BROADCAST, &(int){1}, sizeof(int)) < 0 ||
        sendto(fd, packet, sizeof packet, 0, found->ai_addr, found->ai_addrlen) < 0)
        result = error_from_errno(error, ERROR_FAILED, "cannot send to %s", sleeper->address.shown);
    if (fd >= 0)
        close(fd);
    freeaddrinfo(found);
    return result;
}

// With a wrong address the node would never wake.
static Match identify(Switch *power, const Identity *node, Error *why)
{
    const char *mac = ((Sleeper *)power)->mac_text;
    bool has_it = false;
    for (uint32_t i = 0; i < node->mac_count; i++)
        has_it |= strcasecmp(node->macs[i], mac) == 0;
    error_set(why, ERROR_FAILED, "%s interface of the node has the address %s", has_it ? "an" : "no", mac);
    return has_it ? MATCH_YES : MATCH_UNSURE;
}

// With colons, dashes, dots or nothing between the digits.
static bool read_mac(const char *text, uint8_t mac[MAC_BYTES])
{
    for (size_t i = 0; i < MAC_BYTES; i++, text += 2) {
        text += i > 0 && *text && strchr(":-.", *text);
        if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1]))
            return false;
        mac[i] = (uint8_t)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    }
    return !*text;
}

static int set_up(Switch *power, const Yaml *map, Error *error)
{
    Sleeper *sleeper = (Sleeper *)power;
    const uint8_t *mac = sleeper->mac;
    const char *text = NULL;
    if (field_text(yaml_get(map, "mac"), &text, error) < 0)
        return -1;
    if (!text || !read_mac(text, sleeper->mac))
        return fields_refuse(map, error, "the switch of %s needs 'mac', as in b8:27:eb:01:02:03",
                             power->node);
    // A packet to every address leaves by the default route, which is seldom the cluster's network.
    if (!yaml_get(map, "host"))
        return fields_refuse(map, error,
                             "wake-on-LAN needs 'host', the broadcast address of the nodes' network");
    snprintf(sleeper->mac_text, sizeof sleeper->mac_text, "%02x:%02x:%02x:%02x:%02x:%02x", mac[0], mac[1],
             mac[2], mac[3], mac[4], mac[5]);
    if (address_read(&power->arena, yaml_get(map, "host"), "9", &sleeper->address, error) < 0)
        return -1;
    switch_set_address(power,
                       text_format("wake-on-LAN for %s at %s", sleeper->mac_text, sleeper->address.shown));
    return 0;
}

const SwitchKind wake_on_lan_switch = {
    .name = "wake-on-lan",
    .keys = KEYS("host", "mac"),
    .size = sizeof(Sleeper),
    .set_up = set_up,
    .turn_on = send_packet,
    .identify = identify,
};
