// Lines as HTCondor reads them in DAG, submit and configuration files: trimmed, with comments and blank
// lines passed over, and continuations joined.
#pragma once

#include "base/input.h"
#include "base/text.h"
#include "model/workflow/problems.h"

typedef struct {
    Input *input;
    Place place; // where the last line began; the caller sets its file
    char *last;  // that line, or NULL at the end
    Text joined; // release with vec_free
} Lines;

// The caller may change the line, which lasts until the next call. Returns 1, 0 at the end, or -1.
int lines_next(Lines *lines, char **line, Error *error);
// Cuts the next word out of `*rest`. NULL after the last.
char *lines_word(char **rest);
// The same, but a word in double quotes may hold spaces.
char *lines_path(char **rest);
// If `*rest` begins with this word, in any case, moves past it.
bool lines_take(char **rest, const char *keyword);
// Opens a file that another names, which must be a regular file. Close the input even if this fails.
int lines_open_named(Input *input, const char *path, Error *error);
