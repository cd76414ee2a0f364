// A run's tables as people want them: with names beside numbers, words for codes, and times in seconds.
#pragma once

#include "report/export/sheet.h"
#include "report/view.h"

// NULL past the last.
const char *export_table_name(size_t table);
// Adds the table's columns and rows to an empty sheet.
int export_table(const RunView *view, size_t table, Sheet *sheet, Error *error);
