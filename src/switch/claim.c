#include "switch/claim.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/hash.h"

// A large pool has more nodes than the usual limit on open files.
static void make_room(void)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

// An abstract socket's name needs no folder that all accounts share, and nothing is left behind. It never
// listens.
static int take(uint64_t number, Error *error)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "wattflow-switch-%016" PRIx64, number);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= FD_SETSIZE / 2)
        make_room();
    if (fd >= 0 && bind(fd, (struct sockaddr *)&name, sizeof name) == 0)
        return fd;
    if (errno == EADDRINUSE)
        error_set(error, ERROR_FAILED, "another wattflow is switching it");
    else
        error_from_errno(error, ERROR_FAILED, "cannot claim its switch");
    if (fd >= 0)
        close(fd);
    return -1;
}

static uint64_t number_of_pool(const BatchSystem *system)
{
    const char *path = getenv(system->config_variable);
    path = path && *path ? path : system->usual_config;
    char *real = realpath(path, NULL);
    uint64_t number = hash_bytes(0, real ? real : path, strlen(real ? real : path));
    free(real);
    return number;
}

// Only the second of two nodes that differ in no more than their domains is known by its whole name.
static uint64_t number_of_node(Claims *claims, const BatchSystem *system, const char *node)
{
    char *name = text_format("%s", node);
    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    size_t known = claims->hosts.list.count, length = strcspn(name, ".");
    bool is_plain =
        !isdigit((unsigned char)*name) && names_intern_bytes(&claims->hosts, name, length) == known;
    uint64_t number = hash_bytes(number_of_pool(system), name, is_plain ? length : strlen(name));
    free(name);
    return number;
}

int claims_add(Claims *claims, const BatchSystem *system, const Switch *power, Error *error)
{
    int node_fd = take(number_of_node(claims, system, power->node), error);
    if (node_fd < 0)
        return -1;
    vec_push(&claims->fds, node_fd);
    // Slurm's power saving has no port, and another cluster may use the same names.
    if (power->kind == &slurm_switch)
        return 0;
    int port_fd = take(hash_bytes(0, power->address, strlen(power->address)), error);
    if (port_fd < 0)
        close(claims->fds.items[--claims->fds.count]);
    else
        vec_push(&claims->fds, port_fd);
    return port_fd < 0 ? -1 : 0;
}

void claims_release(Claims *claims)
{
    for (size_t i = 0; i < claims->fds.count; i++)
        close(claims->fds.items[i]);
    vec_free(&claims->fds);
    names_free(&claims->hosts);
}
