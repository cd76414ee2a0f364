// A text file read a block or a line at a time, plain or gzipped, without its byte-order mark.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef struct {
    const char *path; // borrowed
    char *at, *end;   // the bytes read but not yet used; *end is a NUL
    uint32_t line;    // the number of the line that input_line gave last
    char *buffer;
    size_t capacity;
    char line_end;
    struct gzFile_s *file;
} Input;

// Reads the first block, so that the caller can look at it. Close the input even if this fails.
int input_open(Input *input, const char *path, Error *error);
int input_rewind(Input *input, Error *error);
void input_close(Input *input);
// How much has been read, after unpacking.
uint64_t input_bytes_read(const Input *input);

// Keeps the unused bytes, which may move, and reads more. Returns 1, 0 at the end of the file, or -1.
int input_more(Input *input, Error *error);
// The next line without its ending, which the caller may change and which lasts until the next call.
// Returns 1, 0 at the end of the file, or -1.
int input_line(Input *input, char **line, Error *error);
