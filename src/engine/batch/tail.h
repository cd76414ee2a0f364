// Follows a log that another program appends to. It need not exist yet, and may be begun afresh.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/text.h"

typedef struct {
    char *path;
    int watch_fd; // borrowed: an inotify descriptor, which becomes readable as the log grows; or -1
    int watch;
    off_t offset;
    char start[128]; // its first bytes, by which a new log is told from the old
} Tail;

typedef enum {
    TAIL_FAILED = -1,
    TAIL_NOTHING,
    TAIL_MORE,
    TAIL_AFRESH, // the bytes are the start of a new log
} TailNews;

// It takes `path`.
Tail tail_open(char *path, int watch_fd);
// Leaves the next block in `bytes`.
TailNews tail_read(Tail *tail, Text *bytes, Error *error);
void tail_close(Tail *tail);
