// Tables as people save them, read a row at a time: with commas, semicolons, tabs, bars or spaces between the
// cells, decimal points or commas, titles above the header, and empty rows. Every refusal names the line.
//
//     TableReader table;
//     int more = table_open(&table, path, error);
//     uint32_t watts = table_column(&table, "watts power");
//     while (more >= 0 && (more = table_next(&table, error)) > 0)
//         more = table_quantity(&table, watts, QUANTITY_WATTS, &value, error);
//     table_close(&table);
#pragma once

#include "base/arena.h"
#include "base/dates.h"
#include "base/index.h"
#include "base/input.h"
#include "base/text.h"
#include "base/units.h"

typedef struct {
    const char *heading; // as written; "" if the table has no header
    const char *key;     // its letters, digits and % in lower case, without what stands in brackets
    const char *unit;    // what stands in brackets, or else its last word; may be no unit at all
    size_t stem;         // the length of the key without that last word
    Quantity quantity;   // the last that was asked of the column, and the factor of `unit` for it
    double factor;
    bool holds_words; // in the first rows it has text, and no figure
} TableColumn;

typedef struct {
    const char *text;
    uint32_t number;
} TableLine;

typedef VEC(char *) TableCells;

typedef struct {
    const char *path; // borrowed
    uint32_t line;    // on which the current row begins
    VEC(TableColumn) columns;
    bool has_header, header_has_quotes;
    bool quotes_are_text; // for the caller to set
    bool saw_local_time;  // a date without a zone was read, and taken as UTC
    // A last row with too few cells and no line ending is refused, unless the caller sets `may_be_cut`. The
    // table then ends before it, and `cut_line` is its line.
    bool may_be_cut;
    uint32_t cut_line;
    uint32_t total_line; // of the last row headed "Total", which is passed over; or 0

    Input input;
    VEC(TableLine) sample; // the first lines, which show the layout
    size_t next_sample;
    char separator;   // a space for runs of blanks
    const char *rule; // the dashes that mark columns of fixed width, or NULL
    bool ends_open;   // the last line read has no line ending
    bool saw_decimal_point, saw_decimal_comma;
    DateOrder date_order;
    bool saw_day_number, saw_other_time; // among times that are bare numbers
    TableCells cells;
    Text row, unquoted;
    Arena arena;
} TableReader;

// Finds the layout and the header. Close the table even if this fails.
int table_open(TableReader *table, const char *path, Error *error);
// The same for an input that is open and unread, which the table takes over.
int table_adopt(TableReader *table, Input *input, Error *error);
void table_close(TableReader *table);
// Moves to the next row that is not empty. Returns 1, 0 at the end, or -1.
int table_next(TableReader *table, Error *error);
// An input error about the current row. Returns -1.
int table_refuse(const TableReader *table, Error *error, const char *format, ...) PRINTF_LIKE(3, 4);

// The column for the first of these keys, separated by spaces, that the table has; or NO_INDEX. "starttime"
// finds "Start time (UTC)", "start_time" and "start_time_ms".
uint32_t table_column(const TableReader *table, const char *keys);
// Whether the column's heading ends in a unit of that quantity, as in "Energy (kWh)" or "power_w".
bool table_column_has_unit(const TableReader *table, uint32_t column, Quantity quantity);

// Cells of the current row. A value is missing if its column is NO_INDEX, or if the cell is empty or says -,
// NA, NaN, null, None or Unknown. It then gives NULL, NAN or NO_TIME.
const char *table_text(const TableReader *table, uint32_t column);
// In the base unit. A bare number is in the heading's unit, and may be negative only as a QUANTITY_NUMBER.
int table_quantity(TableReader *table, uint32_t column, Quantity quantity, double *value, Error *error);
// The same, but a bare number under a heading with no unit is multiplied by `bare_factor`.
int table_quantity_in(TableReader *table, uint32_t column, Quantity quantity, double bare_factor,
                      double *value, Error *error);
// A date, or a number: seconds, or a Unix time in seconds, milliseconds, microseconds or nanoseconds.
int table_time(TableReader *table, uint32_t column, int64_t *unix_us, Error *error);
