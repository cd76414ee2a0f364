#include "format/power_table.h"

#include <math.h>
#include <string.h>

#include "base/table/reader.h"

enum {
    MOST_ROWS = 1000000
};

typedef struct {
    double load, watts; // the load as written: in percent, as a fraction or in cores
} Row;

typedef struct {
    TableReader reader;
    uint32_t load_column, watts_column;
    bool in_cores, in_percent;
    VEC(Row) rows;
} Table;

static int find_columns(Table *table, Error *error)
{
    const TableReader *reader = &table->reader;
    table->watts_column = table_column(reader, "watts power watt averageactivepower");
    table->load_column = table_column(reader, "load load% targetload utilisation utilization cpu cpu%");
    table->in_cores = table->load_column == NO_INDEX;
    if (table->in_cores)
        table->load_column = table_column(reader, "cores threads");
    if (table->load_column == NO_INDEX || table->watts_column == NO_INDEX)
        return error_set(error, ERROR_INPUT,
                         "%s has no header with a column 'load' (or 'cores') and a column 'watts'",
                         reader->path);
    table->in_percent = strchr(reader->columns.items[table->load_column].heading, '%');
    return 0;
}

static int read_row(Table *table, Error *error)
{
    TableReader *reader = &table->reader;
    const char *load = table_text(reader, table->load_column);
    Row row = {0};
    if (table_quantity(reader, table->watts_column, QUANTITY_WATTS, &row.watts, error) < 0)
        return -1;
    if (isnan(row.watts))
        return 0;
    if (!load)
        return table_refuse(reader, error, "this row has no load");
    if (row.watts == 0)
        return table_refuse(reader, error,
                            "a node that is on cannot draw 0 W; leave out a reading that is missing");
    if (table->rows.count == MOST_ROWS)
        return table_refuse(reader, error, "the limit is %d rows", MOST_ROWS);
    char *number = text_format("%.*s", (int)strcspn(load, "%"), load);
    table->in_percent |= strchr(load, '%') != NULL;
    int result = strcasestr(load, "idle") ? 0 : units_parse(number, QUANTITY_NUMBER, &row.load, error);
    free(number);
    vec_push(&table->rows, row);
    return result < 0 ? error_prefix(error, "%s:%u", reader->path, reader->line) : 0;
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
        return error_set(error, ERROR_INPUT, "%s must go from a load of 0 to %g%s", table->reader.path,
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
                         table->reader.path);
    return 0;
}

int calibration_table_read(const char *path, uint32_t cores, Calibration *calibration, Error *error)
{
    Table table = {.in_cores = false};
    int result = table_open(&table.reader, path, error) < 0 ? -1 : find_columns(&table, error);
    while (result >= 0 && (result = table_next(&table.reader, error)) > 0)
        result = read_row(&table, error);
    if (result == 0)
        result = make_points(&table, cores, calibration, error);
    table_close(&table.reader);
    vec_free(&table.rows);
    return result;
}
