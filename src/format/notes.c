#include "format/notes.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/printable.h"

void notes_add(Notes *notes, Place place, const char *format, ...)
{
    for (size_t i = 0; i < notes->count; i++)
        if (notes->items[i].pattern == format) {
            notes->items[i].count++;
            return;
        }
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    vec_push(notes, (Note){format, problem_describe(&(Problem){PROBLEM_WARNING, place, message}), 1});
}

void notes_on_table_end(Notes *notes, const TableReader *table)
{
    if (table->total_line)
        notes_add(notes, (Place){table->path, table->total_line}, "this row is a total, and is left out");
    if (table->cut_line)
        notes_add(notes, (Place){table->path, table->cut_line}, "the last row is cut short, and left out");
    else if (table->ends_open)
        notes_add(notes, (Place){table->path, table->input.line},
                  "the last row has no line ending, so its last value may be cut short");
}

void notes_to_text(const Notes *notes, Text *text)
{
    for (size_t i = 0; i < notes->count; i++) {
        text_add_printable(text, notes->items[i].text);
        if (notes->items[i].count > 1)
            text_add_format(text, " (and %zu more like it)", notes->items[i].count - 1);
        text_add_char(text, '\n');
    }
}

void notes_free(Notes *notes)
{
    for (size_t i = 0; i < notes->count; i++)
        free(notes->items[i].text);
    vec_free(notes);
}
