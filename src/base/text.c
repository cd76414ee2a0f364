#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_WORD = 64
};

void text_add_bytes(Text *text, const char *bytes, size_t length)
{
    vec_reserve(text, text->count + length + 1);
    if (length)
        memcpy(text->items + text->count, bytes, length);
    text->count += length;
}

void text_add(Text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_add_char(Text *text, char character)
{
    vec_push(text, character);
}

char *text_format_list(const char *format, va_list arguments)
{
    char *string;
    if (vasprintf(&string, format, arguments) < 0)
        memory_exhausted();
    return string;
}

void text_add_format(Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = text_format_list(format, arguments);
    va_end(arguments);
    text_add(text, string);
    free(string);
}

const char *text_string(Text *text)
{
    vec_reserve(text, text->count + 1);
    text->items[text->count] = '\0';
    return text->items;
}

const char *text_set(Text *text, const char *string)
{
    text->count = 0;
    text_add(text, string);
    return text_string(text);
}

bool text_drain(Text *text, FILE *file)
{
    if (text->count)
        fwrite(text->items, 1, text->count, file);
    text->count = 0;
    return !ferror(file);
}

char *text_keep(Text *text, Arena *arena)
{
    char *kept = arena_copy_text(arena, text_string(text));
    vec_free(text);
    return kept;
}

bool text_ends_with(const char *string, const char *end)
{
    size_t length = strlen(string), wanted = strlen(end);
    return length >= wanted && strcasecmp(string + length - wanted, end) == 0;
}

char *text_trim(char *string)
{
    char *end = string + strlen(string);
    while (end > string && (end[-1] == ' ' || end[-1] == '\t'))
        *--end = '\0';
    while (*string == ' ' || *string == '\t')
        string++;
    return string;
}

double text_leading_number(const char *string)
{
    char *end;
    double number = strtod(string, &end);
    return end > string ? number : NAN;
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = text_format_list(format, arguments);
    va_end(arguments);
    return string;
}

char *text_format_in(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = text_format_list(format, arguments), *kept = arena_copy_text(arena, string);
    va_end(arguments);
    free(string);
    return kept;
}

static size_t edit_distance(const char *word, const char *other)
{
    size_t length = strnlen(word, LONGEST_WORD), row[LONGEST_WORD + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *other; other++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replace =
                diagonal + (tolower((unsigned char)word[i - 1]) != tolower((unsigned char)*other));
            size_t insert = 1 + (row[i] < row[i - 1] ? row[i] : row[i - 1]);
            diagonal = row[i];
            row[i] = replace < insert ? replace : insert;
        }
    }
    return row[length];
}

const char *text_nearest(const char *word, const char *const *choices, size_t count)
{
    const char *nearest = NULL;
    size_t least = strnlen(word, LONGEST_WORD) / 2 + 1;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(word, choices[i]);
        if (distance < least) {
            least = distance;
            nearest = choices[i];
        }
    }
    return nearest;
}
