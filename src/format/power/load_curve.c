#include "format/power/load_curve.h"

#include <math.h>
#include <string.h>

#include "format/power/power_log.h"
#include "model/workflow/workflow.h"

enum {
    MOST_ROWS = 100000
};

typedef struct {
    uint32_t test, threads, load; // without the last, the threads are those that were busy
    uint32_t watts[2];            // the whole, or the package and the memory
    bool names_load;              // else the first of two columns may be taken for it
} Columns;

static Columns find_columns(const TableReader *table)
{
    Columns columns = {
        .test = table_column(table, "test workload benchmark"),
        .threads = table_column(table, "threads cores cpus"),
        .load = table_column(
            table, "load load% %load cpuload targetload utilisation utilization util cpu cpu% %cpu"),
        .watts = {table_column(table, "watts watt w power totalwatts totalpower averageactivepower"),
                  NO_INDEX},
    };
    if (columns.watts[0] == NO_INDEX) {
        columns.watts[0] = table_column(table, "pkgwatt pkg package");
        columns.watts[1] = table_column(table, "ramwatt ram dram");
    }
    columns.names_load = columns.load != NO_INDEX || columns.threads != NO_INDEX;
    if (table->columns.count == 2 && columns.threads == NO_INDEX && columns.load != 1 &&
        columns.watts[0] != 0 && table_column(table, POWER_TIME_KEYS) == NO_INDEX) {
        columns.load = 0;
        columns.watts[0] = 1;
    }
    return columns;
}

bool load_curve_heads(const TableReader *table)
{
    Columns columns = find_columns(table);
    if (!columns.names_load)
        return columns.load == 0 && strchr(table->columns.items[0].heading, '%');
    return columns.load == 0 || columns.threads == 0 || columns.test == 0 || columns.watts[0] == 0;
}

// A row without watts is left out.
static int read_row(LoadCurve *curve, TableReader *table, const Columns *columns, Error *error)
{
    const char *text = table_text(table, curve->is_by_cores ? columns->threads : columns->load);
    bool is_idle = text && strcasestr(text, "idle");
    double load = 0, watts, memory_watts, threads = 0;
    if ((!is_idle && table_quantity_in(table, columns->load, QUANTITY_FRACTION, 0.01, &load, error) < 0) ||
        table_quantity(table, columns->watts[0], QUANTITY_WATTS, &watts, error) < 0 ||
        table_quantity(table, columns->watts[1], QUANTITY_WATTS, &memory_watts, error) < 0 ||
        (!is_idle && table_quantity(table, columns->threads, QUANTITY_COUNT, &threads, error) < 0))
        return -1;
    watts += columns->watts[1] == NO_INDEX ? 0 : memory_watts;
    if (isnan(watts))
        return 0;
    load = curve->is_by_cores ? threads : load;
    if (isnan(load) || (load > 1.05 && !curve->is_by_cores))
        return table_refuse(table, error, "the row needs a load from 0 to 100%%");
    if (watts == 0)
        return table_refuse(table, error,
                            "a node that is on cannot draw 0 W; leave out a reading that is missing");
    if (threads > UINT16_MAX || curve->points.count == MOST_ROWS)
        return table_refuse(table, error, "a curve has at most %d threads and %d rows", UINT16_MAX,
                            MOST_ROWS);
    curve->threads = threads > curve->threads ? (uint32_t)threads : curve->threads;
    vec_push(&curve->points, (CurvePoint){load, watts});
    return 0;
}

static int compare_loads(const void *a, const void *b)
{
    double first = ((const CurvePoint *)a)->load, second = ((const CurvePoint *)b)->load;
    return (first > second) - (first < second);
}

// Of several tests, the one with the most rows is the sweep; the others each show one kind of full load.
static void keep_longest_test(LoadCurve *curve, const Indices *tests, const Names *names, Notes *notes)
{
    uint32_t *rows = NEW(uint32_t, names->list.count), longest = 0;
    for (size_t i = 0; i < tests->count; i++)
        longest = ++rows[tests->items[i]] > rows[longest] ? tests->items[i] : longest;
    if (names->list.count > 1 && rows[longest] > 2) {
        curve->points.count = 0;
        for (size_t i = 0; i < tests->count; i++)
            if (tests->items[i] == longest)
                curve->points.items[curve->points.count++] = curve->points.items[i];
        notes_add(notes, NOWHERE, "of the curve's tests, only %s is used", names_at(names, longest));
    }
    free(rows);
}

static int check_points(LoadCurve *curve, const char *path, Error *error)
{
    CurvePoint *points = curve->points.items;
    size_t count = curve->points.count;
    if (count > 1)
        qsort(points, count, sizeof *points, compare_loads);
    if (count < 2 || points[0].load > 0 || points[count - 1].load == 0)
        return error_set(error, ERROR_INPUT, "%s needs the watts at load 0 and at some higher load", path);
    // Loads that end at 1 are shares, not percentages.
    double full = curve->is_by_cores ? points[count - 1].load : (points[count - 1].load < 0.0105 ? 0.01 : 1);
    for (size_t i = 0; i < count; i++)
        points[i].load /= full;
    return 0;
}

int load_curve_read(LoadCurve *curve, const char *path, Notes *notes, Error *error)
{
    *curve = (LoadCurve){0};
    TableReader table;
    int more = table_open(&table, path, error);
    Columns columns = find_columns(&table);
    curve->is_by_cores = columns.load == NO_INDEX;
    if (more == 0 && ((curve->is_by_cores && columns.threads == NO_INDEX) || columns.watts[0] == NO_INDEX))
        more = table_refuse(&table, error, "a curve needs the columns 'load' (or 'cores') and 'watts'");
    Names names = {0};
    Indices tests = {0};
    while (more == 0 && (more = table_next(&table, error)) > 0) {
        const char *test = table_text(&table, columns.test);
        more = read_row(curve, &table, &columns, error);
        if (tests.count < curve->points.count)
            vec_push(&tests, names_intern(&names, test ? test : ""));
    }
    if (more == 0)
        keep_longest_test(curve, &tests, &names, notes);
    if (more < 0 && table.columns.count > 0 && !columns.names_load) {
        Error said = *error;
        error_set(error, said.kind, "%s; if this is a meter's log, give it to 'import' with --power",
                  said.message);
    }
    names_free(&names);
    vec_free(&tests);
    table_close(&table);
    return more < 0 ? -1 : check_points(curve, path, error);
}
