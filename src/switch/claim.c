#include "switch/claim.h"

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
int claim_take(const Switch *power, Error *error)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "wattflow-switch-%016" PRIx64,
             hash_bytes(0, power->address, strlen(power->address)));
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
