#include "service/resume/workplace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/system/clock.h"
#include "base/system/places.h"
#include "base/text.h"

// A run that has just been killed needs a moment to let go, and its launcher longer, to end the tasks.
#define CLAIM_PATIENCE_US (SECOND_US / 2)
#define FOLDER_PATIENCE_US (3 * SECOND_US)

// A file system without locks cannot say that another run is there.
static bool is_taken(int fd, int64_t patience_us)
{
    int64_t until_us = clock_steady_us() + patience_us;
    while (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        if (clock_steady_us() > until_us)
            return true;
        usleep(2000);
    }
    return false;
}

static char *find_file(uint64_t folder_key, const char *name, Error *error)
{
    char *relative = text_format("folders/%016" PRIx64 "/%s", folder_key, name);
    char *path = place_in_state(relative, error);
    free(relative);
    return path;
}

static int open_state(Workplace *workplace, const char *folder, Error *error)
{
    workplace->key = workplace_key(folder);
    char *corner = find_file(workplace->key, "", error);
    bool is_made = corner && place_make_folder(corner, error) == 0;
    free(corner);
    if (!is_made)
        return -1;
    workplace->roster_path = workplace_file(workplace->key, ROSTER_FILE);
    char *claim = workplace_file(workplace->key, LOCK_FILE);
    workplace->claim_fd = open(claim, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    int result =
        workplace->claim_fd < 0 ? error_from_errno(error, ERROR_FAILED, "cannot write %s", claim) : 0;
    free(claim);
    return result;
}

int workplace_open(Workplace *workplace, const char *folder, Error *error)
{
    *workplace = WORKPLACE_CLOSED;
    workplace->folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (workplace->folder_fd < 0)
        return error_from_errno(error, ERROR_INPUT, "cannot open the working folder %s", folder);
    if (open_state(workplace, folder, error) < 0)
        return error_prefix(error, "cannot keep a record (WATTFLOW_STATE chooses where)");
    if (is_taken(workplace->claim_fd, CLAIM_PATIENCE_US) ||
        is_taken(workplace->folder_fd, FOLDER_PATIENCE_US))
        return error_set(error, ERROR_INPUT, "another run is working in %s; wait for it to end, or stop it",
                         folder);
    return 0;
}

void workplace_close(Workplace *workplace)
{
    if (workplace->folder_fd >= 0)
        close(workplace->folder_fd);
    if (workplace->claim_fd >= 0)
        close(workplace->claim_fd);
    free(workplace->roster_path);
    *workplace = WORKPLACE_CLOSED;
}

uint64_t workplace_key(const char *text)
{
    return hash_bytes(0, text, strlen(text));
}

char *workplace_file(uint64_t folder_key, const char *name)
{
    return find_file(folder_key, name, &(Error){0});
}

char *workplace_checkpoints(uint64_t folder_key, uint64_t name_key)
{
    char *name = text_format("%016" PRIx64 ".checkpoints", name_key),
         *path = workplace_file(folder_key, name);
    free(name);
    return path;
}
