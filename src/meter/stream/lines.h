// The lines that a command or a serial device prints, as rows of named values. docs/reference/meters.md lists
// the forms.
#pragma once

#include <stdbool.h>

#include "base/containers/names.h"

typedef struct {
    Names names;           // of every column so far
    VEC(uint32_t) columns; // numbers in `names`, in the order of the last row
    VEC(double) values;    // of the last row; NAN for an empty field
    VEC(char *) fields;
    bool has_header;      // `columns` come from a header or the settings, and a row must fit them
    bool header_is_fixed; // they come from the settings
    bool has_rows;
    bool is_ambiguous; // there is no row yet, and a line may have been one number or two
} Lines;

// Names the columns, as a header would. The list ends with a NULL.
void lines_name_columns(Lines *lines, const char *const *names);
// Whether the line, which it cuts up, was a row.
bool lines_parse(Lines *lines, char *line);
// The same for a record of a Watts Up meter.
bool lines_parse_wattsup(Lines *lines, char *line);
void lines_free(Lines *lines);
