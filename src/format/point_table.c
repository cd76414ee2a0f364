#include "format/point_table.h"

#include <math.h>

#include "base/table/reader.h"

static int read_row(TableReader *table, Points *points, Error *error)
{
    if (points->rows.count == MOST_TABLE_POINTS)
        return table_refuse(table, error, "a fit takes at most %d points", MOST_TABLE_POINTS);
    points_add_row(points);
    for (uint32_t column = 0; column < table->columns.count; column++) {
        PointValue value = {table_text(table, column), NAN};
        Error no_number;
        if (table_quantity(table, column, QUANTITY_NUMBER, &value.number, &no_number) < 0)
            value.number = NAN;
        if (*table->columns.items[column].heading)
            points_set(points, table->columns.items[column].heading, value);
    }
    return 0;
}

static int check_headings(const TableReader *table, Error *error)
{
    if (!table->has_header)
        return error_set(error, ERROR_INPUT, "%s needs a first row that names its columns", table->path);
    Names seen = {0};
    int status = 0;
    for (size_t i = 0; i < table->columns.count && status == 0; i++) {
        const char *heading = table->columns.items[i].heading;
        if (*heading && names_find(&seen, heading) != NO_INDEX)
            status = error_set(error, ERROR_INPUT, "%s has two columns named '%s'", table->path, heading);
        names_intern(&seen, heading);
    }
    names_free(&seen);
    return status;
}

int point_table_read(const char *path, Points *points, Error *error)
{
    TableReader table;
    int more = table_open(&table, path, error) < 0 ? -1 : check_headings(&table, error);
    while (more >= 0 && (more = table_next(&table, error)) > 0)
        more = read_row(&table, points, error);
    table_close(&table);
    return more;
}
