#include "base/system/wrappers.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/system/places.h"
#include "base/text.h"

// Under another name first, since a job of an earlier run may be running the old one.
static int copy_program(int helpers_fd, const char *name, const char *folder, Error *error)
{
    char *draft = text_format("%s/.%s", folder, name), *path = text_format("%s/%s", folder, name);
    int from = openat(helpers_fd, name, O_RDONLY | O_CLOEXEC),
        to = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0755);
    ssize_t copied;
    do
        copied = sendfile(to, from, NULL, 1 << 30);
    while (copied > 0);
    int result = close(to) == 0 && copied == 0 && rename(draft, path) == 0
                     ? 0
                     : error_from_errno(error, ERROR_FAILED, "cannot copy the task wrapper to %s", path);
    close(from);
    free(draft);
    free(path);
    return result;
}

int wrappers_copy(const char *folder, Names *names, Error *error)
{
    char *path = place_of_helper("", error);
    if (!path)
        return -1;
    DIR *helpers = opendir(path);
    int result = helpers ? 0 : error_from_errno(error, ERROR_FAILED, "cannot read %s", path);
    for (const struct dirent *entry; helpers && result == 0 && (entry = readdir(helpers));) {
        if (!text_starts_with(entry->d_name, "task-"))
            continue;
        names_intern(names, entry->d_name);
        result = copy_program(dirfd(helpers), entry->d_name, folder, error);
    }
    if (helpers)
        closedir(helpers);
    free(path);
    return result;
}
