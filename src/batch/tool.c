#include "batch/tool.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "device/child.h"

void tool_add_words(Tool *tool, const char *const *words)
{
    for (; *words; words++)
        vec_push(&tool->words, arena_copy_text(&tool->arena, *words));
    vec_push(&tool->words, NULL);
    tool->words.count--;
}

void tool_add_format(Tool *tool, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *word = text_format_list(format, arguments);
    va_end(arguments);
    tool_add(tool, word);
    free(word);
}

void tool_set_place(Tool *tool, const char *folder, const char *variable)
{
    tool_add(tool, "env", "-C", folder, variable);
    tool->program = tool->words.count;
}

void tool_free(Tool *tool)
{
    vec_free(&tool->words);
    arena_free(&tool->arena);
    tool->program = 0;
}

int tool_run(Tool *tool, double timeout_s, Text *output, Error *error)
{
    Text unwanted = {0};
    int result = child_run(tool->words.items, NULL, -1, timeout_s, output ? output : &unwanted, error);
    if (result < 0)
        error_prefix(error, "%s", tool->words.items[tool->program]);
    vec_free(&unwanted);
    tool_free(tool);
    return result;
}

bool tool_is_installed(const char *program)
{
    bool found = false;
    for (const char *path = getenv("PATH"); path && *path && !found; path += *path == ':') {
        int length = (int)strcspn(path, ":");
        char *file = text_format("%.*s/%s", length, path, program);
        found = access(file, X_OK) == 0;
        free(file);
        path += length;
    }
    return found;
}
