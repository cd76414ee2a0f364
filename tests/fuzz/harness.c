#include "harness.h"

#include <stdio.h>
#include <unistd.h>

#include "base/names.h"
#include "base/text.h"

static char *folder;
static Names paths;

static void remove_folder(void)
{
    for (uint32_t i = 0; i < paths.list.count; i++)
        unlink(names_at(&paths, i));
    rmdir(folder);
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

// Replacing a file's content would make some file systems write it to disk at once.
const char *harness_file(const char *name, const void *data, size_t size)
{
    if (!folder)
        make_folder();
    char *joined = text_format("%s/%s", folder, name);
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
