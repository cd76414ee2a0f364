#include "format/rates.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/table/reader.h"

#define TIME_KEYS "time timestamp datetime datetimeutc from start starttime validfrom periodstart date unix"
#define GRAMS_A_POUND 453.59237

typedef struct {
    int64_t unix_us;
    double value;
    uint32_t line;
} Row;

typedef VEC(Row) Rows;

static bool mentions(const char *text, const char *const *words)
{
    while (*words && !strcasestr(text, *words))
        words++;
    return *words;
}

// After what is no letter, or where the case changes, as in intensityKg or GBp.
static bool begins_word(const char *text, const char *at)
{
    unsigned char own = (unsigned char)*at, before = at > text ? (unsigned char)at[-1] : ' ';
    bool follows_capitals = at - text > 1 && isupper(before) && isupper((unsigned char)at[-2]);
    return !isalpha(before) || (islower(before) && isupper(own)) || (follows_capitals && islower(own));
}

// Alberta holds no pounds, and CLP/kWh no pence.
static bool has_unit(const char *heading, const char *const *units)
{
    for (; *units; units++)
        for (const char *at = heading; (at = strcasestr(at, *units)); at++)
            if (begins_word(heading, at))
                return true;
    return false;
}

// What a value under this heading is multiplied by.
static double unit_factor(const char *heading, RateKind kind)
{
    static const struct {
        RateKind kind;
        const char *units[8];
        double factor;
    } known[] = {{RATE_PRICE, {"p/kWh", "c/kWh", "ct/kWh", "cents", "cent/", "eurocent", "pence"}, 0.01},
                 {RATE_CARBON, {"tCO", "t/MWh", "t CO", "tonne"}, 1e6},
                 {RATE_CARBON, {"kg"}, 1000},
                 {RATE_CARBON, {"lb"}, GRAMS_A_POUND}};
    double factor = strcasestr(heading, "MWh") ? 1e-3 : 1;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].kind == kind && has_unit(heading, known[i].units))
            return factor * known[i].factor;
    return factor;
}

static int refuse_columns(const TableReader *table, const char *problem, Error *error)
{
    Text headings = {0};
    for (size_t i = 0; i < table->columns.count; i++)
        text_add_format(&headings, "%s'%s'", i ? ", " : "", table->columns.items[i].heading);
    error_set(error, ERROR_INPUT, "%s: %s; its columns are %s", table->path, problem, text_string(&headings));
    vec_free(&headings);
    return -1;
}

static int find_values(const TableReader *table, RateKind kind, const char *named, uint32_t times,
                       uint32_t *values, Error *error)
{
    static const char *const words[][6] = {[RATE_CARBON] = {"intensity", "carbon", "co2", "moer", "emission"},
                                           [RATE_PRICE] = {"price", "cost", "tariff"}};
    uint32_t found = 0;
    for (uint32_t i = 0; i < table->columns.count; i++) {
        const char *heading = table->columns.items[i].heading;
        if (i != times && (named ? strcasecmp(heading, named) == 0
                                 : table->columns.count == 2 || mentions(heading, words[kind]))) {
            *values = i;
            found++;
        }
    }
    if (found == 1)
        return 0;
    return refuse_columns(table,
                          named ? "not just one column has that name"
                                : "add #COLUMN to its name, to say which has the values",
                          error);
}

static int read_rows(TableReader *table, RateKind kind, const char *named, Rows *rows, Error *error)
{
    uint32_t times = table_column(table, TIME_KEYS), values = NO_INDEX;
    if (times == NO_INDEX && table->columns.count != 2)
        return refuse_columns(table, "no column is named time", error);
    times = times == NO_INDEX ? 0 : times;
    if (find_values(table, kind, named, times, &values, error) < 0)
        return -1;
    double factor = unit_factor(table->columns.items[values].heading, kind);
    int more;
    while ((more = table_next(table, error)) > 0) {
        Row row = {.line = table->line};
        if (table_time(table, times, &row.unix_us, error) < 0 ||
            table_quantity(table, values, QUANTITY_NUMBER, &row.value, error) < 0)
            return -1;
        if (row.unix_us == NO_TIME)
            return table_refuse(table, error, "the time is missing");
        if (kind == RATE_CARBON && row.value < 0)
            return table_refuse(table, error, "a carbon intensity cannot be negative");
        row.value *= factor;
        vec_push(rows, row);
    }
    return more;
}

static int by_time(const void *left, const void *right)
{
    const Row *a = left, *b = right;
    return a->unix_us != b->unix_us ? (a->unix_us > b->unix_us) - (a->unix_us < b->unix_us)
                                    : (a->line > b->line) - (a->line < b->line);
}

// The last value holds for as long as the one before it did.
static int keep_rows(Rate *rate, Rows *rows, Error *error)
{
    if (rows->count)
        qsort(rows->items, rows->count, sizeof *rows->items, by_time);
    for (size_t i = 0; i < rows->count; i++) {
        const Row *row = &rows->items[i];
        if (i == 0 || row->unix_us > row[-1].unix_us)
            rate_add_point(rate, row->unix_us, row->value);
        else if (row->value != row[-1].value && !(isnan(row->value) && isnan(row[-1].value)))
            return error_set(error, ERROR_INPUT, "%s:%u: line %u has another value for the same time",
                             rate->file, row->line, row[-1].line);
    }
    if (rate->points.count < 2)
        return error_set(error, ERROR_INPUT, "%s needs values for at least two times", rate->file);
    const RatePoint *last = &rate->points.items[rate->points.count - 1];
    rate_add_point(rate, last->unix_us + (last->unix_us - last[-1].unix_us), NAN);
    return 0;
}

static int read_series(Rate *rate, RateKind kind, const char *column, Error *error)
{
    TableReader table;
    Rows rows = {0};
    int status = table_open(&table, rate->file, error);
    if (status == 0)
        status = read_rows(&table, kind, column, &rows, error);
    if (status == 0)
        status = keep_rows(rate, &rows, error);
    table_close(&table);
    vec_free(&rows);
    return status;
}

int rate_read(Rate *rate, RateKind kind, const char *stated, const char *folder, Error *error)
{
    *rate = (Rate){.fixed = NAN};
    if (units_parse(stated, QUANTITY_NUMBER, &rate->fixed, error) == 0)
        return 0;
    Text path = {0};
    path_join(&path, folder, stated);
    rate->file = path.items;
    char *mark = access(rate->file, F_OK) == 0 ? NULL : strrchr(rate->file, '#');
    if (mark)
        *mark = '\0';
    if (access(rate->file, F_OK) < 0)
        return error_set(error, ERROR_INPUT, "'%s' is neither a file nor a number of %s", stated,
                         kind == RATE_CARBON ? "grams a kWh, such as 230" : "money a kWh, such as 0.28");
    return read_series(rate, kind, mark ? mark + 1 : NULL, error);
}
