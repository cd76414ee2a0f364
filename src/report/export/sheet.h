// A table on its way to a file, a cell at a time. Whatever a text holds, it stays text.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/text.h"

typedef enum {
    SHEET_CSV,
    SHEET_JSON_LINES,
    SHEET_JSON_ITEMS, // the same objects with commas between, for the caller to put in a list
} SheetFormat;

// Fill in the first two members, then add the columns, then the cells row after row.
typedef struct {
    FILE *file;
    SheetFormat format;
    uint64_t rows;
    VEC(char *) keys;
    size_t column;
    Text line;
} Sheet;

// The names are separated by spaces.
void sheet_add_columns(Sheet *sheet, const char *names);
// Releases it. A CSV file with no row still gets its header.
void sheet_finish(Sheet *sheet);

// NULL, NAN, infinity and NO_INDEX give an empty cell, or null.
void sheet_text(Sheet *sheet, const char *text);
void sheet_number(Sheet *sheet, double number);
void sheet_index(Sheet *sheet, uint32_t index);
void sheet_integer(Sheet *sheet, int64_t integer);
// In seconds, exactly.
void sheet_time(Sheet *sheet, int64_t time_us);
// A list that is JSON already. CSV holds it as a text.
void sheet_list(Sheet *sheet, const char *json);

// Appends a quoted cell of CSV. A spreadsheet would take one that starts like a formula for one, so that gets
// an apostrophe first.
void text_add_csv_cell(Text *text, const char *cell);
