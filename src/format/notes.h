// What a reader assumed or left out, for the user to see. A zeroed Notes is empty.
#pragma once

#include "base/table/reader.h"
#include "model/workflow/problems.h"

typedef struct {
    const char *pattern; // notes of one pattern are told once, with a count
    char *text;
    size_t count;
} Note;

typedef VEC(Note) Notes;

void notes_add(Notes *notes, Place place, const char *format, ...) PRINTF_LIKE(3, 4);
// For a log that has been read to its end, and that may still be growing.
void notes_on_table_end(Notes *notes, const TableReader *table);
// Appends a line for each note, safe to print.
void notes_to_text(const Notes *notes, Text *text);
void notes_free(Notes *notes);

#define NOWHERE ((Place){NULL, 0})
