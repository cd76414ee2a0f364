#include "base/system/places.h"

#include <errno.h>
#include <libgen.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

char *place_in_state(const char *name, Error *error)
{
    const char *base;
    if ((base = variable("WATTFLOW_STATE")))
        return text_format("%s/%s", base, name);
    if ((base = variable("XDG_STATE_HOME")))
        return text_format("%s/wattflow/%s", base, name);
    if ((base = variable("HOME")))
        return text_format("%s/.local/state/wattflow/%s", base, name);
    error_set(error, ERROR_FAILED, "there is no home folder to keep runs in; set WATTFLOW_STATE to a folder");
    return NULL;
}

char *place_of_helper(const char *name, Error *error)
{
    char *program = realpath("/proc/self/exe", NULL);
    if (!program) {
        error_from_errno(error, ERROR_FAILED, "cannot find wattflow's own folder from /proc/self/exe");
        return NULL;
    }
    char *path = text_format("%s/lib/wattflow/%s", dirname(dirname(program)), name);
    free(program);
    return path;
}

const char *place_of_sysfs(void)
{
    const char *root = variable("WATTFLOW_SYSFS");
    return root ? root : "/sys";
}

int place_make_folder(const char *path, Error *error)
{
    bool made = mkdir(path, 0700) == 0 || errno == EEXIST;
    if (!made && errno == ENOENT && strchr(path, '/')) {
        char *copy = text_format("%s", path);
        int result = place_make_folder(dirname(copy), error);
        free(copy);
        if (result < 0)
            return -1;
        made = mkdir(path, 0700) == 0 || errno == EEXIST;
    }
    return made ? 0 : error_from_errno(error, ERROR_FAILED, "cannot make the folder %s", path);
}

int place_make_private_folder(const char *path, Error *error)
{
    struct stat status;
    if (mkdir(path, 0700) == 0)
        return 0;
    if (errno != EEXIST || lstat(path, &status) < 0)
        return error_from_errno(error, ERROR_FAILED, "cannot make the folder %s", path);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)))
        return error_set(error, ERROR_INPUT, "%s is not a folder that only you can change; remove it", path);
    return 0;
}

bool place_is_same_file(const char *one, const char *other)
{
    struct stat first, second;
    return stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
