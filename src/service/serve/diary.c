#include "service/serve/diary.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "base/system/places.h"
#include "base/text.h"

static int append(const char *path, const char *line, double most_bytes, Error *error)
{
    struct stat file;
    size_t length = strlen(line);
    if (stat(path, &file) == 0 && (double)file.st_size + (double)length > most_bytes / 2) {
        char *older = text_format("%s.1", path);
        rename(path, older);
        free(older);
    }
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    int result = fd >= 0 && write(fd, line, length) == (ssize_t)length
                     ? 0
                     : error_from_errno(error, ERROR_FAILED, "cannot write %s", path);
    if (fd >= 0)
        close(fd);
    return result;
}

int diary_write(Json *entry, double most_bytes, Error *error)
{
    json_set(entry, "unix_s", json_new_number(us_to_seconds(clock_unix_us())));
    char *folder = place_in_state("serve", error), *line = text_format("%s\n", json_to_text(entry, false));
    char *path = folder && place_make_folder(folder, error) == 0 ? text_format("%s/log.jsonl", folder) : NULL;
    int result = path ? append(path, line, most_bytes, error) : -1;
    free(path);
    free(folder);
    free(line);
    json_free(entry);
    return result;
}
