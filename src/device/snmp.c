#include "device/snmp.h"

#include <ctype.h>
#include <netdb.h>
#include <string.h>

#include "base/system/module.h"
#include "base/text.h"
#include "base/yaml/fields.h"

enum {
    MOST_OIDS = 48,       // in a request; an agent may drop, without a word, one that is longer than a frame
    SHORTEST_PASSWORD = 8 // RFC 3414, section 11.2
};

bool oid_parse(const char *text, Oid *oid)
{
    oid->count = 0;
    for (text += *text == '.'; isdigit((unsigned char)*text) && oid->count < MOST_OID_PARTS; text++) {
        char *end;
        unsigned long long part = strtoull(text, &end, 10);
        oid->parts[oid->count++] = (uint32_t)part;
        if (part > UINT32_MAX || *end != '.')
            return part <= UINT32_MAX && !*end && oid->count >= 2 && oid->parts[0] <= 2;
        text = end;
    }
    return false;
}

bool oid_from_pattern(const char *pattern, uint32_t group, const char *port, Oid *oid)
{
    Text text = {0};
    for (; *pattern; pattern++) {
        if (*pattern == 'G')
            text_add_format(&text, "%u", group);
        else if (*pattern == 'P')
            text_add(&text, port ? port : "P");
        else
            text_add_char(&text, *pattern);
    }
    bool good = oid_parse(text_string(&text), oid);
    vec_free(&text);
    return good;
}

int snmp_read_settings(Arena *arena, const Yaml *map, Snmp *snmp, Error *error)
{
    static const char *const auths[] = {"SHA", "MD5", "SHA-224", "SHA-256", "SHA-384", "SHA-512", NULL},
                             *const privacies[] = {"AES", "DES", "AES-192", "AES-256", NULL};
    uint32_t auth = 0, privacy = 0;
    *snmp = (Snmp){.login.community = "public", .most_oids = MOST_OIDS};
    SnmpLogin *login = &snmp->login;
    if (!yaml_get(map, "host"))
        return fields_refuse(map, error, "an SNMP device needs 'host'");
    if (address_read(arena, yaml_get(map, "host"), "161", &snmp->address, error) < 0 ||
        secret_read(arena, map, "community", &login->community, error) < 0 ||
        field_text(yaml_get(map, "user"), &login->user, error) < 0 ||
        field_choice(yaml_get(map, "auth"), auths, &auth, error) < 0 ||
        secret_read(arena, map, "password", &login->password, error) < 0 ||
        field_choice(yaml_get(map, "privacy"), privacies, &privacy, error) < 0 ||
        secret_read(arena, map, "privacy_password", &login->privacy_password, error) < 0)
        return -1;
    login->auth = auths[auth];
    login->privacy = privacies[privacy];
    if ((login->password && !login->user) || (login->privacy_password && !login->password))
        return fields_refuse(
            map, error,
            "in SNMP version 3, a password needs a 'user', and a privacy password needs a password");
    if ((login->password && strlen(login->password) < SHORTEST_PASSWORD) ||
        (login->privacy_password && strlen(login->privacy_password) < SHORTEST_PASSWORD))
        return fields_refuse(map, error, "SNMP version 3 takes passwords of at least %d characters",
                             SHORTEST_PASSWORD);
    return 0;
}

// The name is looked up here, since the module would hold its lock meanwhile.
static int connect_session(Snmp *snmp, Error *error)
{
    if (!snmp->module &&
        !(snmp->module = module_load("snmp", SNMP_MODULE_ABI, "libsnmp40", "libsnmp-dev", error)))
        return -1;
    struct addrinfo *found, wanted = {.ai_socktype = SOCK_DGRAM};
    int cause = getaddrinfo(snmp->address.host, NULL, &wanted, &found);
    if (cause)
        return error_set(error, ERROR_FAILED, "cannot find %s: %s", snmp->address.host, gai_strerror(cause));
    // Where a name has both, agents listen on IPv4 far more often.
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    char numeric[NI_MAXHOST] = "";
    getnameinfo(chosen->ai_addr, chosen->ai_addrlen, numeric, sizeof numeric, NULL, 0, NI_NUMERICHOST);
    char *peer =
        text_format(chosen->ai_family == AF_INET ? "udp:%s:%s" : "udp6:[%s]:%s", numeric, snmp->address.port);
    freeaddrinfo(found);
    const char *reason;
    snmp->session = snmp->module->open(peer, &snmp->login, &reason);
    free(peer);
    return snmp->session ? 0 : error_set(error, ERROR_FAILED, "%s: %s", snmp->address.shown, reason);
}

static int give_up(Snmp *snmp, SnmpResult result, const char *reason, Error *error)
{
    snmp_disconnect(snmp);
    if (result != SNMP_SILENT)
        return error_set(error, ERROR_FAILED, "%s refuses: %s", snmp->address.shown, reason);
    return error_set(
        error, ERROR_FAILED,
        "no answer from %s; check the address, and the %s, since a wrong one gets no answer either",
        snmp->address.shown, snmp->login.user ? "privacy password" : "community");
}

int snmp_get_numbers(Snmp *snmp, const Oid *oids, size_t count, int stop_fd, double *values, Error *error)
{
    if (!snmp->session && connect_session(snmp, error) < 0)
        return -1;
    for (size_t done = 0; done < count;) {
        size_t asked = count - done < snmp->most_oids ? count - done : snmp->most_oids;
        const char *reason;
        SnmpResult result =
            snmp->module->get(snmp->session, oids + done, asked, stop_fd, values + done, &reason);
        if (result == SNMP_ANSWERED) {
            done += asked;
        } else if (result == SNMP_TOO_MANY && asked > 1) {
            snmp->most_oids = (asked + 1) / 2;
        } else {
            return give_up(snmp, result, reason, error);
        }
    }
    return 0;
}

int snmp_set_number(Snmp *snmp, const Oid *oid, long value, int stop_fd, Error *error)
{
    if (!snmp->session && connect_session(snmp, error) < 0)
        return -1;
    const char *reason;
    SnmpResult result = snmp->module->set(snmp->session, oid, value, stop_fd, &reason);
    return result == SNMP_ANSWERED ? 0 : give_up(snmp, result, reason, error);
}

void snmp_disconnect(Snmp *snmp)
{
    if (snmp->session)
        snmp->module->close(snmp->session);
    snmp->session = NULL;
}
