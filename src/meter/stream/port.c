#include "meter/stream/port.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/memory.h"

static speed_t speed_of(uint32_t baud)
{
    static const struct {
        uint32_t baud;
        speed_t speed;
    } speeds[] = {{2400, B2400},       {4800, B4800},       {9600, B9600},      {19200, B19200},
                  {38400, B38400},     {57600, B57600},     {115200, B115200},  {230400, B230400},
                  {460800, B460800},   {500000, B500000},   {921600, B921600},  {1000000, B1000000},
                  {2000000, B2000000}, {3000000, B3000000}, {4000000, B4000000}};
    for (size_t i = 0; i < COUNT_OF(speeds); i++)
        if (speeds[i].baud == baud)
            return speeds[i].speed;
    return B0;
}

int port_open(const char *path, uint32_t baud, const char *greeting, Error *error)
{
    if (speed_of(baud) == B0)
        return error_set(error, ERROR_FAILED, "%u is not a standard baud rate", baud);
    int fd = open(path, (greeting ? O_RDWR : O_RDONLY) | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno == EACCES
                   ? error_set(
                         error, ERROR_FAILED,
                         "%s may not be opened; an administrator can add you to its group, usually dialout",
                         path)
                   : error_from_errno(error, ERROR_FAILED, "cannot open %s", path);
    struct termios mode;
    if (tcgetattr(fd, &mode) == 0) {
        cfmakeraw(&mode);
        mode.c_cflag |= CLOCAL | CREAD;
        cfsetspeed(&mode, speed_of(baud));
        tcsetattr(fd, TCSANOW, &mode);
    }
    if (greeting && isatty(fd) && write(fd, greeting, strlen(greeting)) < 0) {
        error_from_errno(error, ERROR_FAILED, "cannot write to %s", path);
        close(fd);
        return -1;
    }
    return fd;
}
