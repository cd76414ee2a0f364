#include "profiler/lodging.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/system/places.h"
#include "base/text.h"
#include "runtime/shared.h"

static int make_folder(Lodging *lodging, Error *error)
{
    lodging->path = text_format("/dev/shm/wattflow-profile-XXXXXX");
    lodging->folder = mkdtemp(lodging->path) ? opendir(lodging->path) : NULL;
    int fd = lodging->folder ? openat(dirfd(lodging->folder), JOULES_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600)
                             : -1;
    void *joules = fd >= 0 && write(fd, &(double){0}, sizeof(double)) == sizeof(double)
                       ? mmap(NULL, sizeof(double), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                       : MAP_FAILED;
    if (joules == MAP_FAILED)
        error_from_errno(error, ERROR_FAILED, "cannot make the profile's files in /dev/shm");
    else
        lodging->joules = joules;
    if (fd >= 0)
        close(fd);
    return lodging->joules ? 0 : -1;
}

// The loader cuts LD_PRELOAD at spaces and colons, so a path that has any goes through a link.
static char *runtime_path(const Lodging *lodging, Error *error)
{
    char *path = place_of_helper("wattflow-runtime.so", error);
    char *link = path && strpbrk(path, " :") ? text_format("%s/runtime.so", lodging->path) : NULL;
    if (path && (access(path, R_OK) < 0 || (link && symlink(path, link) < 0))) {
        error_from_errno(error, ERROR_FAILED, "cannot use %s", path);
        free(link);
        free(path);
        return NULL;
    }
    free(link ? path : NULL);
    return link ? link : path;
}

// Sets a variable, or if it `extends` a list, puts the value last in it.
static void set_variable(Lodging *lodging, const char *name, const char *value, bool extends)
{
    const char *old = extends ? getenv(name) : NULL;
    char *entry = text_format("%s=%s%s%s", name, old ? old : "", old && *old ? ":" : "", value);
    for (size_t i = 0; i < lodging->environment.count; i++)
        if (strncmp(lodging->environment.items[i], entry, strlen(name) + 1) == 0) {
            free(lodging->environment.items[i]);
            lodging->environment.items[i] = entry;
            return;
        }
    vec_push(&lodging->environment, entry);
}

int lodging_open(Lodging *lodging, bool only_regions, Error *error)
{
    char *runtime = make_folder(lodging, error) < 0 ? NULL : runtime_path(lodging, error);
    if (!runtime)
        return -1;
    for (char **entry = environ; *entry; entry++)
        vec_push(&lodging->environment, text_format("%s", *entry));
    set_variable(lodging, FOLDER_VARIABLE, lodging->path, false);
    set_variable(lodging, "LD_PRELOAD", runtime, true);
    // A program built with AddressSanitizer would refuse to start behind another library.
    set_variable(lodging, "ASAN_OPTIONS", "verify_asan_link_order=0", true);
    if (only_regions)
        set_variable(lodging, NO_HOOKS_VARIABLE, "1", false);
    vec_push(&lodging->environment, NULL);
    free(runtime);
    return 0;
}

void lodging_close(Lodging *lodging)
{
    if (lodging->joules)
        munmap((void *)lodging->joules, sizeof(double));
    if (lodging->folder) {
        rewinddir(lodging->folder);
        for (const struct dirent *entry; (entry = readdir(lodging->folder));)
            unlinkat(dirfd(lodging->folder), entry->d_name, 0);
        closedir(lodging->folder);
        rmdir(lodging->path);
    }
    for (size_t i = 0; i < lodging->environment.count; i++)
        free(lodging->environment.items[i]);
    vec_free(&lodging->environment);
    free(lodging->path);
}

bool lodging_is_in_rank(void)
{
    static const char *const variables[] = {RANK_VARIABLES};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (getenv(variables[i]))
            return true;
    return false;
}
