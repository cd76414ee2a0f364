#include "harness.h"

#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "base/containers/names.h"
#include "base/text.h"

static char *folder;
static Names paths;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

// Without an environment, a finding shows on any machine.
static void make_folder(void)
{
    folder = text_format("%s/wattflow-fuzz-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    harness_require(mkdtemp(folder), "the scratch folder can be made");
    atexit(remove_folder);
    static char *nothing[] = {NULL};
    environ = nothing;
}

const char *harness_folder(void)
{
    if (!folder)
        make_folder();
    return folder;
}

// Replacing a file's content would make some file systems write it to disk at once.
const char *harness_file(const char *name, const void *data, size_t size)
{
    char *joined = text_format("%s/%s", harness_folder(), name);
    const char *path = names_at(&paths, names_intern(&paths, joined));
    free(joined);
    unlink(path);
    FILE *file = fopen(path, "wbe");
    harness_require(file && (!size || fwrite(data, 1, size, file) == size) && fclose(file) == 0,
                    "a scratch file can be written");
    return path;
}

void harness_require(bool holds, const char *claim)
{
    if (holds)
        return;
    fprintf(stderr, "this does not hold: %s\n", claim);
    abort();
}
