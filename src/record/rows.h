// What a run's journal holds: rows, each bound for one table of the SQLite file.
#pragma once

#include "model/energy/components.h"
#include "model/summary.h"
#include "record/codec.h"

// Journals store these numbers, so new tables go at the end. database.c has their columns.
typedef enum {
    TABLE_FACTS,
    TABLE_TOTALS,
    TABLE_NODES,
    TABLE_NODE_ENERGY,
    TABLE_WORKFLOWS,
    TABLE_KINDS,
    TABLE_FILES,
    TABLE_TASKS,
    TABLE_STEPS,
    TABLE_ATTEMPTS,
    TABLE_OUTPUTS,
    TABLE_SAMPLES,
    TABLE_COMPONENTS,
    TABLE_COUNT,
    // No table, but a change to a row of TABLE_ATTEMPTS: its number from 1, and its joules as measured.
    TABLE_ATTEMPT_JOULES = 127,
} Table;

typedef enum {
    VALUE_END,
    VALUE_NULL,
    VALUE_INTEGER,
    VALUE_REAL,
    VALUE_TEXT,
    VALUE_BLOB,
} ValueType;

typedef struct {
    ValueType type;
    int64_t integer;
    double real;       // NAN unless it is a real
    const char *bytes; // of a text or blob, with no NUL after them
    size_t length;
} Value;

void row_begin(Bytes *rows, Table table);
void row_integer(Bytes *rows, int64_t integer);
// NO_INDEX, NAN and NULL are all stored as SQL's NULL.
void row_index(Bytes *rows, uint32_t index);
void row_real(Bytes *rows, double real);
void row_text(Bytes *rows, const char *text);
void row_blob(Bytes *rows, const void *data, size_t length);
void row_end(Bytes *rows);

// After the table's number, a row is values up to VALUE_END.
Value row_next_value(Decoder *from);

// The columns that every attempt has. The caller ends the row.
void row_of_attempt(Bytes *rows, const Observation *end, uint32_t attempt, int64_t start_us,
                    double input_bytes, double energy_j);
void row_of_node_energy(Bytes *rows, uint32_t node, const Account *account);
void row_of_component(Bytes *rows, const ComponentTotal *total);
// A row of TABLE_TOTALS, and its reverse. The texts that are read live in `arena`.
void row_of_summary(Bytes *rows, const Summary *summary);
void row_to_summary(Decoder *from, Arena *arena, Summary *summary);
