#include "report/export/sheet.h"

#include <csv.h>
#include <inttypes.h>
#include <string.h>

#include "base/index.h"
#include "base/json/json.h"
#include "base/microseconds.h"

void text_add_csv_cell(Text *text, const char *cell)
{
    char first = cell[strspn(cell, " ")];
    char *guarded = first && strchr("=+-@\t\r\n", first) ? text_format("'%s", cell) : NULL;
    cell = guarded ? guarded : cell;
    size_t length = strlen(cell), room = 2 * length + 2;
    vec_reserve(text, text->count + room);
    text->count += csv_write(text->items + text->count, room, cell, length);
    free(guarded);
}

void sheet_add_columns(Sheet *sheet, const char *names)
{
    for (size_t length; (length = strcspn(names, " ")); names += length + (names[length] == ' '))
        vec_push(&sheet->keys, text_format("%.*s", (int)length, names));
}

static void write_header(const Sheet *sheet)
{
    for (size_t i = 0; sheet->format == SHEET_CSV && i < sheet->keys.count; i++)
        fprintf(sheet->file, "%s%c", sheet->keys.items[i], i + 1 < sheet->keys.count ? ',' : '\n');
}

static Text *begin_cell(Sheet *sheet)
{
    Text *line = &sheet->line;
    if (sheet->column)
        text_add_char(line, ',');
    else if (sheet->format != SHEET_CSV)
        text_add(line, sheet->format == SHEET_JSON_ITEMS && sheet->rows ? ",{" : "{");
    if (sheet->format != SHEET_CSV) {
        json_add_quoted(line, sheet->keys.items[sheet->column]);
        text_add_char(line, ':');
    }
    return line;
}

static void end_cell(Sheet *sheet)
{
    if (++sheet->column < sheet->keys.count)
        return;
    if (sheet->rows++ == 0)
        write_header(sheet);
    text_add(&sheet->line, sheet->format == SHEET_CSV ? "\n" : "}\n");
    fwrite(sheet->line.items, 1, sheet->line.count, sheet->file);
    sheet->line.count = sheet->column = 0;
}

void sheet_finish(Sheet *sheet)
{
    if (sheet->rows == 0)
        write_header(sheet);
    for (size_t i = 0; i < sheet->keys.count; i++)
        free(sheet->keys.items[i]);
    vec_free(&sheet->keys);
    vec_free(&sheet->line);
}

void sheet_text(Sheet *sheet, const char *text)
{
    Text *line = begin_cell(sheet);
    if (!text)
        text_add(line, sheet->format == SHEET_CSV ? "" : "null");
    else if (sheet->format == SHEET_CSV)
        text_add_csv_cell(line, text);
    else
        json_add_quoted(line, text);
    end_cell(sheet);
}

void sheet_list(Sheet *sheet, const char *json)
{
    (sheet->format == SHEET_CSV ? text_add_csv_cell : text_add)(begin_cell(sheet), json);
    end_cell(sheet);
}

void sheet_number(Sheet *sheet, double number)
{
    if (!isfinite(number)) {
        sheet_text(sheet, NULL);
        return;
    }
    text_add_format(begin_cell(sheet), "%.15g", number);
    end_cell(sheet);
}

void sheet_integer(Sheet *sheet, int64_t integer)
{
    text_add_format(begin_cell(sheet), "%" PRId64, integer);
    end_cell(sheet);
}

void sheet_index(Sheet *sheet, uint32_t index)
{
    if (index == NO_INDEX)
        sheet_text(sheet, NULL);
    else
        sheet_integer(sheet, index);
}

void sheet_time(Sheet *sheet, int64_t time_us)
{
    text_add_format(begin_cell(sheet), "%s%lld.%06lld", time_us < 0 ? "-" : "", llabs(time_us / SECOND_US),
                    llabs(time_us % SECOND_US));
    end_cell(sheet);
}
