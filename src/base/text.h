// A growing string, and small helpers on plain ones. A zeroed Text is empty.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/containers/vec.h"
#include "base/error.h"

typedef VEC(char) Text;

void text_add_bytes(Text *text, const char *bytes, size_t length);
void text_add(Text *text, const char *string);
void text_add_char(Text *text, char character);
void text_add_format(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);
// The content so far, NUL-terminated and valid until the next change.
const char *text_string(Text *text);

// Replaces the content, and returns it as text_string does.
const char *text_set(Text *text, const char *string);
// Moves the content to a file. False once writing to that file has failed.
bool text_drain(Text *text, FILE *file);

// Moves the content into an arena, and releases the text.
char *text_keep(Text *text, Arena *arena);

static inline bool text_starts_with(const char *string, const char *start)
{
    return strncmp(string, start, strlen(start)) == 0;
}

// In any letter case.
bool text_ends_with(const char *string, const char *end);
// Cuts spaces and tabs off the end, in place, and returns the start of what follows those at the front.
char *text_trim(char *string);
// The number that a string starts with, or NAN.
double text_leading_number(const char *string);
// A new string, to release with free().
char *text_format(const char *format, ...) PRINTF_LIKE(1, 2);
char *text_format_list(const char *format, va_list arguments) PRINTF_LIKE(1, 0);
char *text_format_in(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
// The choice that `word` is most likely a slip for, or NULL if none is close.
const char *text_nearest(const char *word, const char *const *choices, size_t count);
