#include "format/power_table.h"

#include <csv.h>
#include <math.h>
#include <string.h>

#include "base/input.h"
#include "base/text.h"
#include "base/units.h"

enum {
    MOST_CELLS = 64,
    MOST_ROWS = 1000000
};

typedef struct {
    double load, watts; // the load as written: in percent, as a fraction or in cores
} Row;

typedef struct {
    Input input;
    Arena arena;
    const char *cells[MOST_CELLS];
    size_t cell_count;
    char separator; // 0 until the header is found
    size_t load_column, watts_column;
    bool in_cores, in_percent;
    double watts_scale;
    VEC(Row) rows;
} Table;

static void keep_cell(void *bytes, size_t length, void *context)
{
    Table *table = context;
    if (table->cell_count < MOST_CELLS)
        table->cells[table->cell_count++] = arena_copy_bytes(&table->arena, bytes, length);
}

static void split(Table *table, const char *line, char separator)
{
    struct csv_parser parser;
    arena_free(&table->arena);
    table->cell_count = 0;
    csv_init(&parser, 0);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_parse(&parser, line, strlen(line), keep_cell, NULL, table);
    csv_fini(&parser, keep_cell, NULL, table);
    csv_free(&parser);
}

static size_t find_column(const Table *table, const char *word, const char *other_word)
{
    size_t column = 0;
    while (column < table->cell_count && !strcasestr(table->cells[column], word) &&
           !strcasestr(table->cells[column], other_word))
        column++;
    return column;
}

static void try_as_header(Table *table, const char *line)
{
    for (const char *separator = ",;\t|"; *separator && !table->separator; separator++) {
        split(table, line, *separator);
        table->watts_column = find_column(table, "watt", "power");
        table->load_column = find_column(table, "load", "util");
        table->in_cores = table->load_column == table->cell_count;
        table->load_column = table->in_cores ? find_column(table, "core", "thread") : table->load_column;
        if (table->watts_column == table->cell_count || table->load_column == table->cell_count ||
            table->load_column == table->watts_column)
            continue;
        const char *watts = table->cells[table->watts_column], *load = table->cells[table->load_column];
        table->watts_scale = strcasestr(watts, "mw") || strcasestr(watts, "milli")
                                 ? 1e-3
                                 : (strcasestr(watts, "kw") || strcasestr(watts, "kilo") ? 1e3 : 1);
        table->in_percent = strchr(load, '%') || strcasestr(load, "percent") || strcasestr(load, "pct");
        table->separator = *separator;
    }
}

static int read_row(Table *table, const char *line, Error *error)
{
    split(table, line, table->separator);
    const char *load = table->load_column < table->cell_count ? table->cells[table->load_column] : "";
    const char *watts = table->watts_column < table->cell_count ? table->cells[table->watts_column] : "";
    if (!*load && !*watts)
        return 0;
    Row row = {0};
    char *number = text_format("%.*s", (int)strcspn(load, "%"), load);
    table->in_percent |= strchr(load, '%') != NULL;
    int result = strcasestr(load, "idle") ? 0 : units_parse(number, QUANTITY_NUMBER, &row.load, error);
    free(number);
    if (result < 0 ||
        units_parse(watts, table->watts_scale == 1 ? QUANTITY_WATTS : QUANTITY_NUMBER, &row.watts, error) < 0)
        return -1;
    if (row.watts == 0)
        return error_set(error, ERROR_INPUT,
                         "a node that is on cannot draw 0 W; leave out a reading that is missing");
    if (table->rows.count == MOST_ROWS)
        return error_set(error, ERROR_INPUT, "the limit is %d rows", MOST_ROWS);
    row.watts *= table->watts_scale;
    vec_push(&table->rows, row);
    return 0;
}

static int by_load(const void *left, const void *right)
{
    double a = ((const Row *)left)->load, b = ((const Row *)right)->load;
    return (a > b) - (a < b);
}

// Since full load must be there, the highest load tells fractions from percentages.
static int make_points(Table *table, uint32_t cores, Calibration *calibration, Error *error)
{
    Row *rows = table->rows.items;
    size_t count = table->rows.count;
    if (count > 0)
        qsort(rows, count, sizeof *rows, by_load);
    double full =
        table->in_cores ? cores : (table->in_percent || (count > 0 && rows[count - 1].load > 1) ? 100 : 1);
    if (count == 0 || rows[0].load != 0 || rows[count - 1].load != full)
        return error_set(error, ERROR_INPUT, "%s must go from a load of 0 to %g%s", table->input.path,
                         table->in_cores ? full : 100, table->in_cores ? " cores" : "%");
    for (size_t first = 0, end; first < count; first = end) {
        double sum = 0;
        for (end = first; end < count && rows[end].load == rows[first].load; end++)
            sum += rows[end].watts;
        vec_push(&calibration->points, (LoadPoint){first ? "cpu" : "idle", rows[first].load / full * cores, 0,
                                                   sum / (double)(end - first), NAN});
    }
    if (calibration->points.items[calibration->points.count - 1].watts < calibration->points.items[0].watts)
        return error_set(error, ERROR_INPUT, "%s has fewer watts at full load than at idle",
                         table->input.path);
    return 0;
}

int power_table_read(const char *path, uint32_t cores, Calibration *calibration, Error *error)
{
    Table table = {.separator = 0};
    int result = input_open(&table.input, path, error);
    for (char *line; result >= 0 && (result = input_line(&table.input, &line, error)) > 0;) {
        if (!table.separator)
            try_as_header(&table, line);
        else if (*line != '#' && read_row(&table, line, error) < 0)
            result = error_prefix(error, "%s:%u", path, table.input.line);
    }
    if (result == 0 && !table.separator)
        result = error_set(error, ERROR_INPUT,
                           "%s has no header with a column 'load' (or 'cores') and a column 'watts'", path);
    if (result == 0)
        result = make_points(&table, cores, calibration, error);
    input_close(&table.input);
    arena_free(&table.arena);
    vec_free(&table.rows);
    return result;
}
