// What users' jobs took of a pool, as `serve` saw it: lines of JSON in the state folder, a file for each
// batch system. To stay within its size, a file merges old stretches of time into longer ones.
#pragma once

#include "base/containers/names.h"
#include "base/error.h"

typedef struct {
    double from_unix_s, to_unix_s;
    const char *user, *account;
    double jobs; // that were first seen then
    double core_s, energy_j;
} UsageRow;

// A zeroed one is empty.
typedef struct {
    VEC(UsageRow) rows;
    Names keys; // numbered as the rows
    Names texts;
} UsageTable;

// Merges the row with the one of the same user, account and `stretch`, if there is one. Its texts are copied.
void usage_add(UsageTable *table, UsageRow row, int64_t stretch);
void usage_free(UsageTable *table);

// Release it with free().
char *usage_path(const char *system, Error *error);
// A file that is not there is empty, and a damaged line is passed over.
int usage_read(const char *path, UsageTable *table, Error *error);
// Only one process at a time may call this for a file.
int usage_append(const char *path, const UsageTable *table, double most_bytes, Error *error);
