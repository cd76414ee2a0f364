#include "cli/print.h"

#include <stdarg.h>

#include "base/printable.h"

void print_json(Json *document)
{
    puts(json_to_text(document, true));
    json_free(document);
}

void print_text(Text *text)
{
    fputs(text_string(text), stdout);
    vec_free(text);
}

void print_notice(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sentence = text_format_list(format, arguments);
    va_end(arguments);
    Text line = {0};
    text_add_printable(&line, sentence);
    fprintf(stderr, "wattflow: %s\n", text_string(&line));
    vec_free(&line);
    free(sentence);
}

void print_error(const Error *error)
{
    char *lines = text_format("wattflow: %s", error->message);
    print_lines_safely(stderr, lines, strlen(lines));
    free(lines);
}

void print_lines_safely(FILE *stream, const char *bytes, size_t length)
{
    Text safe = {0};
    for (const char *end = bytes + length, *stop; bytes < end; bytes = stop + 1) {
        stop = memchr(bytes, '\n', (size_t)(end - bytes));
        stop = stop ? stop : end;
        text_add_printable_bytes(&safe, bytes, (size_t)(stop - bytes) - (stop > bytes && stop[-1] == '\r'));
        text_add_char(&safe, '\n');
    }
    fputs(text_string(&safe), stream);
    vec_free(&safe);
}
