// Turns lines into rows of cells.
#include <csv.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/table/layout.h"
#include "base/text.h"

enum {
    SAMPLE_LINES = 100,
    SAMPLE_BYTES = 1 << 20,
    LONGEST_ROW_MIB = 4,
};

static char *trimmed(char *from, char *to)
{
    while (from < to && (*from == ' ' || *from == '\t'))
        from++;
    while (to > from && (to[-1] == ' ' || to[-1] == '\t'))
        to--;
    *to = '\0';
    return from;
}

static void split_by_rule(TableReader *table, char *line)
{
    size_t length = strlen(line);
    for (size_t from = 0, to; table->rule[from] && from < length; from = to + 1) {
        to = from + strspn(table->rule + from, " ");
        to += strspn(table->rule + to, "-");
        bool is_last = !table->rule[to + strspn(table->rule + to, " ")];
        to = is_last || to > length ? length : to;
        vec_push(&table->cells, trimmed(line + from, line + to));
        if (is_last)
            break;
    }
}

static void keep_cell(void *bytes, size_t length, void *context)
{
    TableReader *table = context;
    text_add_bytes(&table->unquoted, length ? bytes : "", length);
    text_add_char(&table->unquoted, '\0');
}

static int is_line_end(unsigned char byte)
{
    return byte == '\0';
}

static bool split_quoted(TableReader *table, const char *line)
{
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_set_delim(&parser, (unsigned char)table->separator);
    csv_set_term_func(&parser, is_line_end);
    table->unquoted.count = 0;
    size_t length = strlen(line);
    if (csv_parse(&parser, line, length, keep_cell, NULL, table) < length)
        memory_exhausted();
    // The end of the line ends a cell, unless it stands inside quotes.
    size_t before = table->unquoted.count;
    csv_parse(&parser, "", 1, keep_cell, NULL, table);
    csv_free(&parser);
    for (size_t at = 0; at < table->unquoted.count; at += length + 1) {
        char *cell = table->unquoted.items + at;
        length = strlen(cell);
        vec_push(&table->cells, trimmed(cell, cell + length));
    }
    return table->unquoted.count > before;
}

bool table_split(TableReader *table, char *line)
{
    table->cells.count = 0;
    if (table->rule) {
        split_by_rule(table, line);
    } else if (table->separator == ' ') {
        for (char *rest, *cell = strtok_r(line, " \t", &rest); cell; cell = strtok_r(NULL, " \t", &rest))
            vec_push(&table->cells, cell);
    } else if (!table->quotes_are_text && strchr(line, '"')) {
        return split_quoted(table, line);
    } else {
        for (bool more = true; more;) {
            char *end = strchrnul(line, table->separator);
            more = *end != '\0';
            vec_push(&table->cells, trimmed(line, end));
            line = end + 1;
        }
    }
    return true;
}

char *table_sample_line(TableReader *table, size_t index)
{
    text_set(&table->row, table->sample.items[index].text);
    return table->row.items;
}

static int read_line(TableReader *table, char **line, Error *error)
{
    int more = input_line(&table->input, line, error);
    if (more <= 0)
        return more;
    size_t length = strlen(*line);
    table->ends_open = *line + length == table->input.end;
    if (length <= (size_t)LONGEST_ROW_MIB << 20)
        return 1;
    return error_set(error, ERROR_INPUT, "%s:%u: the row is longer than the limit of %d MiB", table->path,
                     table->input.line, LONGEST_ROW_MIB);
}

int table_adopt(TableReader *table, Input *input, Error *error)
{
    *table = (TableReader){.path = input->path, .input = *input};
    *input = (Input){0};
    char *line;
    int more = 1;
    for (size_t bytes = 0; table->sample.count < SAMPLE_LINES && bytes < SAMPLE_BYTES &&
                           (more = read_line(table, &line, error)) > 0;
         bytes += strlen(line))
        if (line[strspn(line, " \t")])
            vec_push(&table->sample, (TableLine){arena_copy_text(&table->arena, line), table->input.line});
    if (more < 0)
        return -1;
    if (table->sample.count == 0)
        return error_set(error, ERROR_INPUT, "%s is empty", table->path);
    table_find_layout(table);
    table->line = table->sample.items[table->next_sample ? table->next_sample - 1 : 0].number;
    return 0;
}

int table_open(TableReader *table, const char *path, Error *error)
{
    Input input;
    if (input_open(&input, path, error) == 0)
        return table_adopt(table, &input, error);
    *table = (TableReader){.path = path, .input = input};
    return -1;
}

void table_close(TableReader *table)
{
    input_close(&table->input);
    vec_free(&table->columns);
    vec_free(&table->sample);
    vec_free(&table->cells);
    vec_free(&table->row);
    vec_free(&table->unquoted);
    arena_free(&table->arena);
}

static int next_line(TableReader *table, char **line, uint32_t *number, Error *error)
{
    if (table->next_sample < table->sample.count) {
        *line = (char *)table->sample.items[table->next_sample].text;
        *number = table->sample.items[table->next_sample++].number;
        return 1;
    }
    int more = read_line(table, line, error);
    *number = table->input.line;
    return more;
}

// Takes lines until the quote that is open has been closed.
static int join_lines(TableReader *table, char *line, Error *error)
{
    text_set(&table->row, line);
    for (uint32_t number, tries = 0; tries < 1000 && table->row.count < (size_t)LONGEST_ROW_MIB << 20;) {
        int more = next_line(table, &line, &number, error);
        if (more < 0)
            return -1;
        if (more == 0)
            break;
        text_add_char(&table->row, '\n');
        text_add(&table->row, line);
        if (strchr(line, '"') && ++tries && table_split(table, (char *)text_string(&table->row)))
            return 1;
    }
    return table_refuse(table, error, "a quote opens here and is never closed");
}

static bool is_total(const char *cell)
{
    cell += strncasecmp(cell, "grand ", 6) == 0 ? 6 : 0;
    return strncasecmp(cell, "total", 5) == 0 && !cell[5 + strspn(cell + 5, "sS:")];
}

// Empty rows, totals, comments, and the header again where files were joined.
static bool holds_nothing(TableReader *table)
{
    const TableCells *cells = &table->cells;
    size_t empty = 0, repeated = 0;
    while (empty < cells->count && !*cells->items[empty])
        empty++;
    while (repeated < cells->count && repeated < table->columns.count &&
           strcmp(cells->items[repeated], table->columns.items[repeated].heading) == 0)
        repeated++;
    if (empty < cells->count && repeated == 0 && table->has_header && is_total(cells->items[0]))
        table->total_line = table->line;
    return empty == cells->count || table->total_line == table->line ||
           text_starts_with(cells->items[0], "```") || repeated == table->columns.count ||
           (cells->items[0][0] == '#' && (cells->count == 1 || strchr(" ", cells->items[0][1])));
}

static int check_width(TableReader *table, Error *error)
{
    size_t cells = table->cells.count, columns = table->columns.count;
    while (cells > columns && !*table->cells.items[cells - 1])
        cells--;
    while (table->has_header && cells < columns && !*table->columns.items[columns - 1].heading)
        columns--;
    if (cells > columns && table->has_header)
        return table_refuse(table, error, "the row has %zu cells, but the header has %zu", cells, columns);
    if (cells >= columns || !table->ends_open || table->next_sample < table->sample.count)
        return 1;
    table->cut_line = table->line;
    return table->may_be_cut ? 0 : table_refuse(table, error, "the last row is cut short");
}

int table_next(TableReader *table, Error *error)
{
    do {
        char *line;
        int more = next_line(table, &line, &table->line, error);
        if (more == 0 && table->saw_day_number && !table->saw_other_time)
            return error_set(error, ERROR_INPUT,
                             "%s: the times may be seconds or a spreadsheet's days; save them as dates, or "
                             "put (s) or (d) after their headings",
                             table->path);
        if (more <= 0)
            return more;
        if (!table_split(table, line) && join_lines(table, line, error) < 0)
            return -1;
    } while (holds_nothing(table));
    return check_width(table, error);
}

int table_refuse(const TableReader *table, Error *error, const char *format, ...)
{
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return error_set(error, ERROR_INPUT, "%s:%u: %s", table->path, table->line, message);
}
