// Works out how a table is laid out, from its first lines.
#include "base/table/layout.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

static size_t count_unquoted(const char *line, char separator)
{
    size_t count = 0;
    for (bool quoted = false; *line; line++) {
        quoted ^= *line == '"';
        count += !quoted && *line == separator;
    }
    return count;
}

// The value above 0 that occurs most often, and the latest among equals, since titles come first.
static size_t commonest(const size_t *values, size_t count, size_t *times)
{
    size_t best = 0;
    *times = 0;
    for (size_t i = 0; i < count; i++) {
        size_t same = 0;
        for (size_t j = 0; values[i] && j < count; j++)
            same += values[j] == values[i];
        if (same && same >= *times) {
            *times = same;
            best = values[i];
        }
    }
    return best;
}

// The comma comes last, since it may also mark decimals.
static void find_separator(TableReader *table, size_t *counts)
{
    size_t lines = table->sample.count, best = 0;
    table->separator = ' ';
    for (const char *separator = "\t;|,"; *separator; separator++) {
        size_t holding = 0, alike;
        for (size_t i = 0; i < lines; i++)
            holding += (counts[i] = count_unquoted(table->sample.items[i].text, *separator)) > 0;
        commonest(counts, lines, &alike);
        if (3 * holding >= lines && holding >= (lines > 1 ? 2 : 1) && holding + alike > best) {
            best = holding + alike;
            table->separator = *separator;
        }
    }
}

// The index of a line such as "---- ------", which sacct prints under its header; or 0.
static size_t find_rule(const TableReader *table)
{
    for (size_t i = 1; i < table->sample.count; i++) {
        const char *text = table->sample.items[i].text;
        if (strstr(text, "- -") && !text[strspn(text, "- ")])
            return i;
    }
    return 0;
}

static bool is_figure(const char *cell)
{
    Date date;
    cell += *cell == '-' || *cell == '+';
    return isdigit((unsigned char)cell[*cell == '.']) || !date_parse(cell, DATE_DAY_FIRST, &date);
}

static size_t count_filled(const TableCells *cells, size_t *words)
{
    size_t filled = 0;
    *words = 0;
    for (size_t i = 0; i < cells->count; i++) {
        filled += *cells->items[i] != '\0';
        *words += !table_cell_is_missing(cells->items[i]) && !is_figure(cells->items[i]);
    }
    return filled;
}

// The first column that holds figures in most of the later lines, or 0.
static size_t find_figures(TableReader *table, size_t width)
{
    size_t *votes = NEW(size_t, width), first = table->sample.count / 2, column = 0;
    for (size_t i = first; i < table->sample.count; i++) {
        table_split(table, table_sample_line(table, i));
        for (size_t j = 0; j < width && j < table->cells.count; j++)
            votes[j] += is_figure(table->cells.items[j]);
    }
    while (column < width && 2 * votes[column] < table->sample.count - first)
        column++;
    free(votes);
    return column;
}

// Under a meter's ports, a second header may give the addresses of what is plugged into them.
static bool renames_columns(const TableReader *table, size_t line)
{
    const char *first = table->cells.items[0];
    return line == table->next_sample && *first &&
           text_starts_with(table->sample.items[line - 1].text, first);
}

// The header is the wordiest of the wide lines that come before the first figures.
static void find_header(TableReader *table, size_t width)
{
    size_t figures = find_figures(table, width), most_words = 0;
    for (size_t i = 0; i < table->sample.count; i++) {
        table_split(table, table_sample_line(table, i));
        size_t words, filled = count_filled(&table->cells, &words);
        if (filled < (width > 1 ? 2 : 1) || table->cells.count + table->has_header < width)
            continue;
        if (figures < table->cells.count && is_figure(table->cells.items[figures]) &&
            (table->has_header || 2 * filled > width)) {
            table->next_sample = table->has_header ? table->next_sample : i;
            return;
        }
        bool is_data = table->has_header && (figures == width || words < filled);
        bool is_second = is_data && figures == 0 && renames_columns(table, i);
        if (table->cells.count >= width && (is_second || (words >= most_words && !is_data))) {
            most_words = words;
            table->has_header = true;
            table->next_sample = i + 1;
        }
    }
}

static TableColumn describe_column(Arena *arena, const char *heading)
{
    char *copy = arena_copy_text(arena, heading), *key = arena_copy_text(arena, heading), *end = key;
    TableColumn column = {.heading = copy, .key = key, .unit = ""};
    size_t plain = strcspn(heading, "([");
    for (size_t i = 0; i < plain; i++) {
        unsigned char letter = (unsigned char)heading[i];
        if (isalnum(letter) || letter == '%' || letter >= 0x80) {
            *end++ = (char)tolower(letter);
        } else if (!heading[plain] && end > key) {
            column.unit = copy + i + 1;
            column.stem = (size_t)(end - key);
        }
    }
    *end = '\0';
    if (heading[plain])
        column.unit = arena_copy_bytes(arena, heading + plain + 1, strcspn(heading + plain + 1, ")]"));
    return column;
}

static size_t find_width(TableReader *table, size_t *counts)
{
    for (size_t i = 0; i < table->sample.count; i++) {
        table_split(table, table_sample_line(table, i));
        counts[i] = table->cells.count > 1 ? table->cells.count : 0;
        while (counts[i] > 2 && !*table->cells.items[counts[i] - 1])
            counts[i]--;
    }
    size_t times, width = commonest(counts, table->sample.count, &times);
    // Rows that are wider than all before them are faults, not the rule.
    size_t widest_early = 0;
    for (size_t i = 0; i < (table->sample.count + 1) / 2; i++)
        widest_early = counts[i] > widest_early ? counts[i] : widest_early;
    return widest_early > 1 && widest_early < width ? widest_early : (width ? width : 1);
}

// A row under the header may hold the columns' units, with or without brackets.
static void take_row_of_units(TableReader *table)
{
    if (!table->has_header || table->next_sample >= table->sample.count)
        return;
    table_split(table, table_sample_line(table, table->next_sample));
    char **cells = table->cells.items;
    for (size_t i = 0; i < table->cells.count; i++) {
        cells[i] += strspn(cells[i], "([");
        cells[i][strcspn(cells[i], ")]")] = '\0';
        if (!table_cell_is_missing(cells[i]) && (is_figure(cells[i]) || !table_is_unit(cells[i])))
            return;
    }
    for (size_t i = 0; i < table->cells.count && i < table->columns.count; i++) {
        TableColumn *column = &table->columns.items[i];
        if (!table_cell_is_missing(cells[i]) && !table_is_unit(column->unit)) {
            column->unit = arena_copy_text(&table->arena, cells[i]);
            column->stem = 0;
        }
    }
    table->next_sample++;
}

static void learn_from_rows(TableReader *table)
{
    bool *has_figure = NEW(bool, table->columns.count);
    for (size_t i = table->next_sample; i < table->sample.count; i++) {
        table_split(table, table_sample_line(table, i));
        for (size_t j = 0; j < table->cells.count && j < table->columns.count; j++) {
            const char *cell = table->cells.items[j];
            TableColumn *column = &table->columns.items[j];
            table_learn_spelling(table, cell);
            has_figure[j] |= is_figure(cell);
            column->holds_words = !has_figure[j] && (column->holds_words || !table_cell_is_missing(cell));
        }
    }
    free(has_figure);
}

void table_find_layout(TableReader *table)
{
    size_t *counts = NEW(size_t, table->sample.count), rule = find_rule(table), width = 0;
    if (rule) {
        table->rule = table->sample.items[rule].text;
        table->has_header = true;
        table->next_sample = rule;
    } else {
        find_separator(table, counts);
        find_header(table, width = find_width(table, counts));
    }
    free(counts);
    if (table->has_header) {
        char *header = table_sample_line(table, table->next_sample - 1);
        table->header_has_quotes = strchr(header, '"');
        table_split(table, header + (table->separator == ' ' ? strspn(header, "# ") : 0));
    }
    for (size_t i = 0; i < (table->has_header ? table->cells.count : width); i++)
        vec_push(&table->columns,
                 describe_column(&table->arena, table->has_header ? table->cells.items[i] : ""));
    table->next_sample += rule > 0;
    take_row_of_units(table);
    learn_from_rows(table);
}
