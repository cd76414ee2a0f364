#include "engine/batch/tail.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

enum {
    BLOCK_BYTES = 1 << 16
};

Tail tail_open(char *path, int watch_fd)
{
    return (Tail){.path = path, .watch_fd = watch_fd, .watch = -1};
}

static bool is_same_log(const Tail *tail, int fd)
{
    char start[sizeof tail->start], last;
    size_t length = tail->offset < (off_t)sizeof start ? (size_t)tail->offset : sizeof start;
    return length == 0 ||
           (pread(fd, start, length, 0) == (ssize_t)length && memcmp(start, tail->start, length) == 0 &&
            pread(fd, &last, 1, tail->offset - 1) == 1);
}

// The file is opened for each read, which is also what makes NFS show what other hosts have added.
TailNews tail_read(Tail *tail, Text *bytes, Error *error)
{
    int fd = open(tail->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT || errno == ESTALE
                   ? TAIL_NOTHING
                   : error_from_errno(error, ERROR_FAILED, "cannot read %s", tail->path);
    if (!is_same_log(tail, fd))
        tail->offset = 0;
    bool is_afresh = tail->offset == 0;
    // Without a watch, the next heartbeat finds the news.
    if (is_afresh && tail->watch_fd >= 0)
        tail->watch = inotify_add_watch(tail->watch_fd, tail->path, IN_MODIFY);
    vec_reserve(bytes, BLOCK_BYTES);
    ssize_t length = pread(fd, bytes->items, BLOCK_BYTES, tail->offset);
    if (length < 0)
        error_from_errno(error, ERROR_FAILED, "cannot read %s", tail->path);
    close(fd);
    if (length <= 0)
        return length < 0 ? TAIL_FAILED : TAIL_NOTHING;
    bytes->count = (size_t)length;
    for (size_t at = (size_t)tail->offset, i = 0; at < sizeof tail->start && i < bytes->count; at++, i++)
        tail->start[at] = bytes->items[i];
    tail->offset += length;
    return is_afresh ? TAIL_AFRESH : TAIL_MORE;
}

void tail_close(Tail *tail)
{
    if (tail->path && tail->watch >= 0)
        inotify_rm_watch(tail->watch_fd, tail->watch);
    free(tail->path);
    *tail = (Tail){0};
}
