// A run's SQLite file, which is only ever filled from its journal.
#pragma once

#include <sqlite3.h>

#include "record/journal.h"

// The files in a run's folder.
#define JOURNAL_FILE "journal"
#define DATABASE_FILE "record.db"
#define OUTPUT_FILE "output"
#define GLANCE_FILE "now"
#define TOTALS_FILE "totals" // the latest totals alone, so that a listing opens no database

// By its number in rows.h.
const char *database_table_name(size_t table);

// Opens `path`, or a temporary database for "". A file from a newer wattflow is refused untouched.
sqlite3 *database_open(const char *path, int flags, Error *error);
// Adds what the journal has beyond the database's last fill, all or nothing. Returns 0, -1, or 1 if another
// program holds the file.
int database_fill(sqlite3 *database, Journal *journal, Error *error);
// The offset in the journal that the database is filled up to; 0 if that cannot be read.
uint64_t database_filled_to(sqlite3 *database);
// Reads every page, and checks that they fit together.
bool database_is_sound(sqlite3 *database);

// SQLite keeps no checksum of its own, so a file that will not be filled again gets one in its header.
typedef enum {
    SEAL_NONE,
    SEAL_INTACT,
    SEAL_BROKEN, // it was damaged or edited
} Seal;

void database_seal(sqlite3 *database);
Seal database_check_seal(sqlite3 *database);
// Replaces the file at `path` with a sealed copy, if it can.
void database_save(sqlite3 *database, const char *path);
