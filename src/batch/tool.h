// A call to one of a batch system's programs: its words, and running it to the end. A zeroed Tool is empty.
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/text.h"

typedef struct {
    VEC(const char *) words; // followed by a NULL
    size_t program;          // where the program's own words begin
    Arena arena;
} Tool;

// Adds a copy of each word.
#define tool_add(tool, ...) tool_add_words((tool), (const char *const[]){__VA_ARGS__, NULL})
void tool_add_words(Tool *tool, const char *const *words);
void tool_add_format(Tool *tool, const char *format, ...) PRINTF_LIKE(2, 3);
// Before the first word: the folder to run it in, and a NAME=VALUE for its environment or NULL.
void tool_set_place(Tool *tool, const char *folder, const char *variable);
void tool_free(Tool *tool);

// Waits for it, appends what it prints to `output` (may be NULL), and frees the tool. A failure names the
// program and quotes its complaint.
int tool_run(Tool *tool, double timeout_s, Text *output, Error *error);
bool tool_is_installed(const char *program);
