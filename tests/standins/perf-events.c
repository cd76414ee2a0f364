// Preloaded, it stands in for the kernel's perf events. Event CONFIG of type TYPE is the file
// $STANDIN_EVENTS/TYPE-CONFIG, which holds the bytes that a read gives.
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

// Events get descriptors from here on, so that a read can tell them.
enum {
    FIRST_EVENT_FD = 900
};

static int open_event(const struct perf_event_attr *event)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%u-%llu", getenv("STANDIN_EVENTS"), event->type, event->config);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return -1;
    int fd = fcntl(file, F_DUPFD_CLOEXEC, FIRST_EVENT_FD);
    close(file);
    return fd;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's own names are reserved
long syscall(long number, ...)
{
    va_list list;
    void *words[6];
    va_start(list, number);
    for (size_t i = 0; i < 6; i++)
        words[i] = va_arg(list, void *);
    va_end(list);
    if (number == SYS_perf_event_open)
        return open_event(words[0]);
    long (*real)(long, ...);
    *(void **)&real = dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

ssize_t read(int fd, void *into, size_t size)
{
    return fd >= FIRST_EVENT_FD ? pread(fd, into, size, 0) : readv(fd, &(struct iovec){into, size}, 1);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
