// What the verbs print: a result on standard output, and remarks on standard error.
#pragma once

#include "base/json/json.h"
#include "base/text.h"

// These two print on standard output, and release what they printed.
void print_json(Json *document);
void print_text(Text *text);

// One line after "wattflow: ". Whatever the arguments hold, it stays text.
void print_notice(const char *format, ...) PRINTF_LIKE(1, 2);
// The same, but its line ends stay.
void print_error(const Error *error);
// Writes whole lines, with no other control character.
void print_lines_safely(FILE *stream, const char *bytes, size_t length);
