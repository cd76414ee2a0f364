// A file that the user asked for. One that is there already stays as it is until the new one is whole.
#pragma once

#include <stdio.h>

#include "base/error.h"

typedef struct {
    FILE *file;
    char *path;
    char *draft; // NULL if the path is written directly, as a device, a pipe or a link is
} Output;

// There is nothing to close after a failure.
int output_open(Output *output, const char *path, Error *error);
// The same, for a file that only its user may read.
int output_open_private(Output *output, const char *path, Error *error);
// `written` is the result of the writing. Returns -1 if that is, or if not all of it reached the file.
int output_close(Output *output, int written, Error *error);
