#include "device/ipmi.h"

#include <string.h>

#include "base/yaml/fields.h"
#include "device/child.h"

#define TIMEOUT_S 20.0 // listing a real BMC's sensors takes many seconds

int ipmi_read_settings(Arena *arena, const Yaml *map, Ipmi *ipmi, Error *error)
{
    static const char *const privileges[] = {"administrator", "operator", "user", NULL};
    uint32_t privilege = 0, cipher = 0;
    const Yaml *host = yaml_get(map, "host");
    *ipmi = (Ipmi){.address.shown = "this machine's BMC"};
    if ((host && address_read(arena, host, "623", &ipmi->address, error) < 0) ||
        field_text(yaml_get(map, "user"), &ipmi->user, error) < 0 ||
        secret_read(arena, map, "password", &ipmi->password, error) < 0 ||
        field_count(yaml_get(map, "cipher"), &cipher, error) < 0 ||
        field_choice(yaml_get(map, "privilege"), privileges, &privilege, error) < 0)
        return -1;
    if (host && !(ipmi->user && ipmi->password))
        return fields_refuse(map, error,
                             "a BMC on the network needs 'user', and 'password_file' or 'password_env'");
    ipmi->cipher = yaml_get_text(map, "cipher");
    ipmi->privilege = privileges[privilege];
    return 0;
}

static int explain(const Ipmi *ipmi, Error *error)
{
    Error said = *error;
    if (strstr(said.message, "cannot start"))
        return error_set(error, ERROR_FAILED, "%s; install the package ipmitool", said.message);
    if (strstr(said.message, "Unable to establish") || strstr(said.message, "no answer in"))
        return error_set(
            error, ERROR_FAILED,
            "no session with %s; check the address, the user, the password, 'cipher' (3 or 17), and "
            "'privilege' if the user is no administrator",
            ipmi->address.shown);
    return error_prefix(error, "%s", ipmi->address.shown);
}

int ipmi_run(const Ipmi *ipmi, const char *const *words, int stop_fd, Text *output, Error *error)
{
    // The password goes through standard input, since ps shows both arguments and the environment.
    const char *const network[] = {"-I", "lanplus",
                                   "-H", ipmi->address.host,
                                   "-p", ipmi->address.port,
                                   "-U", ipmi->user,
                                   "-L", ipmi->privilege,
                                   "-f", "/dev/stdin",
                                   "-N", "1",
                                   "-R", "2"};
    VEC(const char *) argv = {0};
    vec_push(&argv, "ipmitool");
    for (size_t i = 0; ipmi->address.host && i < COUNT_OF(network); i++)
        vec_push(&argv, network[i]);
    if (ipmi->cipher) {
        vec_push(&argv, "-C");
        vec_push(&argv, ipmi->cipher);
    }
    do
        vec_push(&argv, *words);
    while (*words++);
    int result = child_run(argv.items, ipmi->password, stop_fd, TIMEOUT_S, output, error);
    vec_free(&argv);
    return result < 0 ? explain(ipmi, error) : 0;
}
