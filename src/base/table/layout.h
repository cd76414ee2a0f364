// What the files of this folder share.
#pragma once

#include "base/table/reader.h"

// layout.c: sets the separator, the columns and the first row, from the sample.
void table_find_layout(TableReader *table);

// reader.c: fills `cells` from a line, which it changes. Returns false if the line ends inside quotes.
bool table_split(TableReader *table, char *line);
// A copy of a line of the sample, which lasts until the next.
char *table_sample_line(TableReader *table, size_t index);

// values.c
bool table_is_unit(const char *word);
bool table_cell_is_missing(const char *cell);
// Notes which decimal mark, and which order of day and month, the cell shows the table to use.
void table_learn_spelling(TableReader *table, const char *cell);
