// Writes a stored run in forms that other tools read.
#pragma once

#include <stdio.h>

#include "base/json/json.h"
#include "report/export/requests.h"
#include "report/export/sheet.h"

typedef struct {
    const char *table, *path;
    uint64_t rows;
} ExportedTable;

typedef struct {
    VEC(ExportedTable) list;
    Arena arena;
} ExportedTables;

// The number of the table with this name.
int export_find_table(const char *name, size_t *table, Error *error);
// Makes the folder if need be, and writes a file for each table. Release `written` even if this fails.
int export_all_tables(const RunView *view, SheetFormat format, const char *folder, ExportedTables *written,
                      Error *error);
// One of the run's workflows, with the last successful attempt at each task.
int export_wfformat(const RunView *view, uint32_t workflow, FILE *file, Error *error);
int export_perfetto(const RunView *view, FILE *file, Error *error);
// Appends the dialect's settings to `text`, and returns what they hold.
Json *export_requests(const RunView *view, const RequestDialect *dialect, double margin, Text *text,
                      Error *error);
