// Puts rows of the journal into SQLite many at a time, which is faster than one by one.
#pragma once

#include <sqlite3.h>

#include "record/rows.h"

enum {
    BATCH_ROWS = 32
};

// The rows that wait for one table. Zeroed but for the members before `width`.
typedef struct {
    sqlite3 *database;
    const char *table, *columns; // as in CREATE TABLE
    const char *change; // SQL to run for each row instead, which must then be flushed one by one; or NULL
    size_t width, count;
    Value *values;
    sqlite3_stmt *one, *batch;
} Inserts;

// Each returns SQLite's status. The row's bytes must stay until the next flush.
int inserts_add(Inserts *inserts, Decoder *row);
int inserts_flush(Inserts *inserts);
void inserts_free(Inserts *inserts);
