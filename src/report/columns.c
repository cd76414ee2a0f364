#include "report/columns.h"

#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/printable.h"

enum {
    MOST_CELL_CHARACTERS = 32
};

static bool starts_character(char byte)
{
    return ((unsigned char)byte & 0xc0) != 0x80;
}

static size_t characters_in(const char *cell)
{
    size_t count = 0;
    for (; *cell; cell++)
        count += starts_character(*cell);
    return count;
}

void columns_add(Columns *columns, const char *cell)
{
    Text safe = {0}, shown = {0};
    text_add_printable(&safe, cell);
    const char *kept = text_string(&safe);
    size_t left = characters_in(kept);
    if (left > MOST_CELL_CHARACTERS) {
        text_add(&shown, "...");
        for (; left > MOST_CELL_CHARACTERS - 3 || !starts_character(*kept); kept++)
            left -= starts_character(*kept);
    }
    text_add(&shown, kept);
    vec_push(&columns->cells, arena_copy_text(&columns->arena, text_string(&shown)));
    vec_free(&safe);
    vec_free(&shown);
}

void columns_add_format(Columns *columns, const char *format, ...)
{
    char cell[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cell, sizeof cell, format, arguments);
    va_end(arguments);
    columns_add(columns, cell);
}

void columns_add_quantity(Columns *columns, double value, Quantity quantity)
{
    columns_add(columns, isfinite(value) ? units_show(value, quantity).text : "-");
}

void columns_add_money(Columns *columns, double amount, const char *currency)
{
    if (isnan(amount))
        columns_add(columns, "-");
    else
        columns_add_format(columns, "%.2f%s%s", amount, currency ? " " : "", currency ? currency : "");
}

Columns columns_begin(const char *const *headings)
{
    Columns columns = {0};
    for (; headings[columns.width]; columns.width++)
        columns_add(&columns, headings[columns.width]);
    return columns;
}

void columns_finish(Columns *columns, Text *text)
{
    size_t *widths = NEW(size_t, columns->width);
    for (size_t i = 0; i < columns->cells.count; i++)
        if (characters_in(columns->cells.items[i]) > widths[i % columns->width])
            widths[i % columns->width] = characters_in(columns->cells.items[i]);
    for (size_t i = 0; i < columns->cells.count; i++) {
        const char *cell = columns->cells.items[i];
        size_t column = i % columns->width;
        int blanks = (int)(widths[column] - characters_in(cell));
        if (column == 0)
            text_add_format(text, "%s%*s", cell, blanks, "");
        else
            text_add_format(text, "  %*s%s", blanks, "", cell);
        if (column + 1 < columns->width)
            continue;
        while (text->count && text->items[text->count - 1] == ' ')
            text->count--;
        text_add_char(text, '\n');
    }
    free(widths);
    vec_free(&columns->cells);
    arena_free(&columns->arena);
}
