// A table for a terminal. The first column holds names, and the others are set to the right.
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "base/units.h"

typedef struct {
    size_t width; // in columns
    VEC(const char *) cells;
    Arena arena;
} Columns;

// Cells fill the rows in order. Each is made safe to print, and a long one keeps its end.
void columns_add(Columns *columns, const char *cell);
void columns_add_format(Columns *columns, const char *format, ...) PRINTF_LIKE(2, 3);
// NAN shows as a dash.
void columns_add_quantity(Columns *columns, double value, Quantity quantity);
// The currency may be NULL.
void columns_add_money(Columns *columns, double amount, const char *currency);
// Starts a table with these headings, up to a NULL.
Columns columns_begin(const char *const *headings);
// Appends the table, and releases it.
void columns_finish(Columns *columns, Text *text);
