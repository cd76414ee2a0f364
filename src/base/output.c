#include "base/output.h"

#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

static void release(Output *output)
{
    free(output->path);
    free(output->draft);
}

int output_open(Output *output, const char *path, Error *error)
{
    *output = (Output){.path = text_format("%s", path)};
    struct stat old;
    bool exists = lstat(path, &old) == 0;
    if (!exists || S_ISREG(old.st_mode))
        output->draft = text_format("%s.%d.part", path, (int)getpid());
    if (!(exists && output->draft) || access(path, W_OK) == 0)
        output->file = output->draft ? fopen(output->draft, "wxe") : fopen(path, "we");
    if (!output->file) {
        error_from_errno(error, ERROR_INPUT, "cannot write %s", path);
        release(output);
        return -1;
    }
    if (exists && output->draft)
        fchmod(fileno(output->file), old.st_mode & 0777);
    return 0;
}

int output_open_private(Output *output, const char *path, Error *error)
{
    if (output_open(output, path, error) < 0)
        return -1;
    if (output->draft)
        fchmod(fileno(output->file), 0600);
    return 0;
}

int output_close(Output *output, int written, Error *error)
{
    bool failed = ferror(output->file);
    failed |= fclose(output->file) != 0;
    if (written == 0 && (failed || (output->draft && rename(output->draft, output->path) < 0)))
        written = error_from_errno(error, ERROR_FAILED, "cannot write %s", output->path);
    if (written < 0 && output->draft)
        unlink(output->draft);
    release(output);
    return written;
}
