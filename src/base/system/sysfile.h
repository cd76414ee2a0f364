// The small files of /sys and /proc.
#pragma once

#include <glob.h>
#include <stdbool.h>

#include "base/error.h"

// The first line of a file, without trailing space. Empty if it cannot be read, and then errno says why.
typedef struct {
    char text[512];
} SysLine;

SysLine sysfile_line(const char *format, ...) PRINTF_LIKE(1, 2);
// The number that a file starts with, or NAN.
double sysfile_number(const char *format, ...) PRINTF_LIKE(1, 2);
// The paths below the root of sysfs that match, in natural order. Release them with globfree().
glob_t sysfile_find(const char *pattern);
int sysfile_write(const char *path, const char *value, Error *error);

// A file that is read over and over. The path is borrowed.
typedef struct {
    const char *path;
    int fd;        // kept open in the kernel's own file systems, whose files are never replaced; else -1
    bool examined; // whether that has been decided
} SysFile;

// Its start, with a NUL after it; empty if it cannot be read.
const char *sysfile_read(SysFile *file, char *buffer, size_t size);
double sysfile_read_number(SysFile *file);
void sysfile_close(SysFile *file);
