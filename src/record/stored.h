// What the files that read a stored run share.
#pragma once

#include "record/database.h"
#include "record/store.h"

#define MOST_STORED_US (INT64_C(1) << 56) // some 2,000 years

struct StoredRun {
    char *folder;
    Summary summary;
    sqlite3 *database;
    Arena arena;
};

// The id that `name` picks, in `arena`.
const char *store_find(const char *name, Arena *arena, Error *error);
// Fails if the totals are unreadable, but fills in what it can. If the run ended and noted how long its
// journal was, that goes into `length`, which may be NULL.
int store_read_totals(const char *folder, Arena *arena, Summary *summary, uint64_t *length, Error *error);
bool store_is_live(const char *folder);

// A record may be older than the table.
bool stored_has_table(StoredRun *run, const char *name);

// Returns 0 to go on, or -1. If it leaves the error unset, the row is reported as damaged.
typedef int RowVisitor(void *context, sqlite3_stmt *row, Error *error);
// Visits each row of a query. Only numbers may go into its format.
int stored_rows(StoredRun *run, RowVisitor *visit, void *context, Error *error, const char *format, ...)
    PRINTF_LIKE(5, 6);

// SQL's NULL gives NAN, NO_INDEX and "".
double column_real(sqlite3_stmt *row, int column);
uint32_t column_index(sqlite3_stmt *row, int column);
// Within MOST_STORED_US either way, so that sums and differences cannot overflow.
int64_t column_time(sqlite3_stmt *row, int column);
const char *column_text(sqlite3_stmt *row, int column);
Decoder column_bytes(sqlite3_stmt *row, int column);
// Reads a JSON list of numbers below `limit`.
bool column_list(sqlite3_stmt *row, int column, uint64_t limit, Indices *list);
