#include "base/system/sysfile.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/system/places.h"
#include "base/text.h"

const char *sysfile_read(SysFile *file, char *buffer, size_t size)
{
    int fd = file->examined && file->fd >= 0 ? file->fd : open(file->path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && !file->examined) {
        struct statfs system;
        bool lasting =
            fstatfs(fd, &system) == 0 && (system.f_type == SYSFS_MAGIC || system.f_type == PROC_SUPER_MAGIC);
        *file = (SysFile){file->path, lasting ? fd : -1, true};
    }
    ssize_t length = fd < 0 ? -1 : pread(fd, buffer, size - 1, 0);
    int cause = length < 0 ? errno : ENODATA;
    if (fd >= 0 && (fd != file->fd || length < 0)) {
        close(fd);
        file->examined = fd != file->fd;
    }
    buffer[length < 0 ? 0 : length] = '\0';
    errno = cause;
    return buffer;
}

double sysfile_read_number(SysFile *file)
{
    char text[64];
    return text_leading_number(sysfile_read(file, text, sizeof text));
}

void sysfile_close(SysFile *file)
{
    if (file->examined && file->fd >= 0)
        close(file->fd);
    file->examined = false;
}

PRINTF_LIKE(1, 0) static SysLine read_line(const char *format, va_list arguments)
{
    char path[PATH_MAX];
    vsnprintf(path, sizeof path, format, arguments);
    SysLine line;
    sysfile_read(&(SysFile){path, -1, true}, line.text, sizeof line.text);
    size_t length = strcspn(line.text, "\n");
    while (length > 0 && isspace((unsigned char)line.text[length - 1]))
        length--;
    line.text[length] = '\0';
    return line;
}

SysLine sysfile_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SysLine line = read_line(format, arguments);
    va_end(arguments);
    return line;
}

double sysfile_number(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SysLine line = read_line(format, arguments);
    va_end(arguments);
    return text_leading_number(line.text);
}

static int in_natural_order(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

glob_t sysfile_find(const char *pattern)
{
    Text whole = {0};
    for (const char *at = place_of_sysfs(); *at; at++) {
        if (strchr("*?[\\", *at))
            text_add_char(&whole, '\\');
        text_add_char(&whole, *at);
    }
    text_add_format(&whole, "/%s", pattern);
    glob_t found = {0};
    if (glob(text_string(&whole), GLOB_NOSORT | GLOB_BRACE, NULL, &found) == 0)
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, in_natural_order);
    vec_free(&whole);
    return found;
}

int sysfile_write(const char *path, const char *value, Error *error)
{
    int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    int result = fd < 0 || dprintf(fd, "%s\n", value) < 0
                     ? error_from_errno(error, ERROR_FAILED, "cannot write '%s' to %s", value, path)
                     : 0;
    if (fd >= 0)
        close(fd);
    return result;
}
