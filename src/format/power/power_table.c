// Tables of power: a column for each node, a row for each reading, or columns that the user has mapped.
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "format/power/load_curve.h"
#include "format/power/readings.h"

// A channel's value is a sum of terms, and a term is a column or the product of two.
typedef struct {
    uint32_t channel;       // NO_INDEX if each row names it
    uint32_t column, times; // the second is NO_INDEX if there is no product
    Scale scale;            // of bare numbers
    Quantity quantity;
} Term;

typedef struct {
    Readings *readings;
    TableReader *table;
    uint32_t time, day, node, metric;
    VEC(Term) terms;
} Layout;

static Term describe(const Layout *layout, uint32_t column)
{
    const TableReader *table = layout->table;
    Scale scale = table_column_has_unit(table, column, QUANTITY_WATTS) ? (Scale){MEASURE_WATTS, 1}
                  : table_column_has_unit(table, column, QUANTITY_JOULES)
                      ? (Scale){MEASURE_JOULES, 1}
                      : scale_of_name(table->columns.items[column].heading, layout->readings->stated);
    return (Term){NO_INDEX, column, NO_INDEX, scale,
                  scale.measure >= MEASURE_JOULES ? QUANTITY_JOULES : QUANTITY_WATTS};
}

// The heading without its unit, so that "n1 (W)" and "n1_watts" are of the node n1.
static uint32_t channel_of_heading(const Layout *layout, const Term *term)
{
    const TableReader *table = layout->table;
    const TableColumn *column = &table->columns.items[term->column];
    size_t length = strcspn(column->heading, "([");
    if (!column->heading[length] && column->stem &&
        table_column_has_unit(table, term->column, term->quantity))
        length -= strlen(column->unit);
    while (length > 0 && strchr(" _-", column->heading[length - 1]))
        length--;
    char *name = length ? text_format("%.*s", (int)length, column->heading)
                        : text_format("column %u", term->column + 1);
    uint32_t channel = readings_channel(layout->readings, name, term->scale.measure);
    free(name);
    return channel;
}

// A second clock, such as relative_time, or the numbers of the rows.
static bool counts_along(const TableReader *table, uint32_t column)
{
    static const char *const keys[] = {"n",       "no",      "nr",    "row",      "id",      "idx",  "seq",
                                       "sample",  "step",    "count", "t",        "ts",      "unix", "epoch",
                                       "elapsed", "seconds", "sec",   "interval", "unnamed0"};
    const TableColumn *about = &table->columns.items[column];
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcmp(about->key, keys[i]) == 0)
            return true;
    return strstr(about->key, "time") ||
           (strchr(about->heading, '(') && table_column_has_unit(table, column, QUANTITY_SECONDS));
}

// 0 for what is no power; else higher for the surer and the more direct.
static int rank(const Layout *layout, uint32_t column)
{
    static const char *const others[] = {"volt", "amp",  "curr", "temp",  "tmp", "freq",  "hz",   "load",
                                         "util", "cost", "stat", "index", "%",   "humid", "unit", "label"};
    const TableColumn *about = &layout->table->columns.items[column];
    Measure measure = describe(layout, column).scale.measure;
    if (column == layout->time || column == layout->day || column == layout->node ||
        column == layout->metric || about->holds_words || (!*about->key && layout->table->has_header) ||
        names_other_figure(about->key))
        return 0;
    if (names_power(about->heading) || table_column_has_unit(layout->table, column, QUANTITY_WATTS) ||
        table_column_has_unit(layout->table, column, QUANTITY_JOULES))
        return (layout->readings->source->prefers_counters ? measure >= MEASURE_JOULES
                                                           : measure == MEASURE_WATTS)
                   ? 3
                   : 2;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strncmp(about->key, others[i], strlen(others[i])) == 0)
            return 0;
    return !counts_along(layout->table, column);
}

static bool is_extreme(const char *key)
{
    static const char *const starts[] = {"minpower", "maxpower", "peakpower",
                                         "powermin", "powermax", "powerpeak"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(key, starts[i]))
            return true;
    return false;
}

// A total or an extreme repeats the other columns, and RAPL's cores and graphics lie inside its package.
static bool repeats_others(const TableReader *table, uint32_t column, size_t candidates)
{
    const char *key = table->columns.items[column].key, *heading = table->columns.items[column].heading;
    bool is_sum = strncasecmp(heading, "sum", 3) == 0 && !islower((unsigned char)heading[3]);
    if (candidates > 1 && (text_starts_with(key, "total") || is_sum || is_extreme(key)))
        return true;
    bool is_inner =
        text_starts_with(key, "cor") || text_starts_with(key, "uncore") || text_starts_with(key, "gfx");
    for (size_t i = 0; is_inner && i < table->columns.count; i++)
        if (text_starts_with(table->columns.items[i].key, "pkg") ||
            text_starts_with(table->columns.items[i].key, "package"))
            return true;
    return false;
}

// A heading such as ampere01 may be a node's name after all.
static void note_passed_over(const Layout *layout, uint32_t column)
{
    const TableReader *table = layout->table;
    const TableColumn *about = &table->columns.items[column];
    if (layout->node == NO_INDEX && column != layout->time && rank(layout, column) <= 1 &&
        !about->holds_words && strpbrk(about->key, "0123456789") && !counts_along(table, column))
        notes_add(
            layout->readings->notes, (Place){table->path, table->line},
            "the column '%s' is not taken for a node's power; if it is, put (W) after each node's heading",
            about->heading);
}

static int go_by_headings(Layout *layout, Error *error)
{
    TableReader *table = layout->table;
    uint32_t count = (uint32_t)table->columns.count, candidates = 0;
    layout->time = table_column(table, POWER_TIME_KEYS);
    if (layout->time == NO_INDEX && load_curve_heads(table))
        return table_refuse(table, error,
                            "this has loads and no times, so it is no power log; give a curve of load and "
                            "watts with --curve");
    layout->time = layout->time == NO_INDEX ? 0 : layout->time;
    layout->day = table_column(table, "time") == layout->time ? table_column(table, "date") : NO_INDEX;
    layout->node =
        table_column(table, "node nodename host hostname deviceid device machine instance outlet port name");
    layout->metric = table_column(table, "metricid metric");
    int best = 1;
    for (uint32_t column = 0; column < count; column++)
        candidates += rank(layout, column) > 0;
    for (uint32_t column = 0; column < count; column++)
        if (!repeats_others(table, column, candidates) && rank(layout, column) > best)
            best = rank(layout, column);
    for (uint32_t column = 0; column < count; column++) {
        if (repeats_others(table, column, candidates))
            continue;
        if (rank(layout, column) != best) {
            note_passed_over(layout, column);
            continue;
        }
        Term term = describe(layout, column);
        term.channel = layout->node == NO_INDEX ? channel_of_heading(layout, &term) : NO_INDEX;
        vec_push(&layout->terms, term);
    }
    if (layout->terms.count == 0 || (layout->node != NO_INDEX && best == 1 && layout->terms.count > 1))
        return table_refuse(table, error,
                            "cannot tell which column has the power; head it 'watts' or 'joules'");
    return 0;
}

static int find_named(const TableReader *table, const char *name, uint32_t *column, Error *error)
{
    char *end;
    unsigned long number = strtoul(name, &end, 10);
    for (*column = 0; *column < table->columns.count; ++*column)
        if (*end ? strcasecmp(name, table->columns.items[*column].heading) == 0 : number == *column + 1)
            return 0;
    return table_refuse(table, error, "--power-columns names '%s', but there is no such column", name);
}

static int map_terms(Layout *layout, const char *name, char *sum, Error *error)
{
    for (char *product; (product = strsep(&sum, "+"));) {
        uint32_t column, times = NO_INDEX;
        if (find_named(layout->table, strsep(&product, "*"), &column, error) < 0 ||
            (product && find_named(layout->table, product, &times, error) < 0))
            return -1;
        Term term = describe(layout, column);
        term.times = times;
        if (product) {
            term.scale.measure = MEASURE_WATTS;
            term.quantity = QUANTITY_NUMBER;
        }
        term.channel = readings_channel(layout->readings, name, term.scale.measure);
        vec_push(&layout->terms, term);
    }
    return 0;
}

static int go_by_mapping(Layout *layout, Error *error)
{
    char *copy = text_format("%s", layout->readings->source->columns), *rest = copy;
    int result = 0;
    for (char *value; result == 0 && (value = strsep(&rest, ","));) {
        const char *name = strsep(&value, "=");
        if (!value)
            result = error_set(error, ERROR_INPUT, "--power-columns: '%s' is not NAME=COLUMN", name);
        else if (strcmp(name, "time") == 0)
            result = find_named(layout->table, value, &layout->time, error);
        else
            result = map_terms(layout, name, value, error);
    }
    free(copy);
    return result;
}

static int read_time(Layout *layout, int64_t *time_us, Error *error)
{
    TableReader *table = layout->table;
    const char *clock = table_text(table, layout->time);
    double seconds = 0;
    bool is_split = layout->day != NO_INDEX && clock && strchr(clock, ':') && strcspn(clock, ":") <= 2;
    if (table_time(table, is_split ? layout->day : layout->time, time_us, error) < 0 ||
        (is_split && table_quantity(table, layout->time, QUANTITY_SECONDS, &seconds, error) < 0))
        return -1;
    if (*time_us == NO_TIME || seconds > 86400)
        return table_refuse(table, error, "the reading has no time");
    *time_us += us_from_seconds(seconds);
    return 0;
}

static int read_row(Layout *layout, Error *error)
{
    TableReader *table = layout->table;
    Readings *readings = layout->readings;
    const char *node = table_text(table, layout->node), *metric = table_text(table, layout->metric);
    int64_t time_us;
    double sum = 0;
    if (metric && !readings_take_metric(readings, metric, (Place){table->path, table->line}))
        return 0;
    if (read_time(layout, &time_us, error) < 0)
        return -1;
    if (layout->node != NO_INDEX && !node)
        return table_refuse(table, error, "the reading names no node");
    for (size_t i = 0; i < layout->terms.count; i++) {
        const Term *term = &layout->terms.items[i];
        Scale scale = metric ? readings->metric_scale : term->scale;
        double value, times = 1;
        if (table_quantity_in(table, term->column, term->quantity, scale.factor, &value, error) < 0 ||
            (term->times != NO_INDEX &&
             table_quantity(table, term->times, QUANTITY_NUMBER, &times, error) < 0))
            return -1;
        sum += value * times;
        if (i + 1 < layout->terms.count && term[1].channel == term->channel)
            continue;
        readings_add(readings, node ? readings_channel(readings, node, scale.measure) : term->channel,
                     time_us, sum);
        sum = 0;
    }
    return 0;
}

int power_table_read(Readings *readings, TableReader *table, Error *error)
{
    Layout layout = {readings, table, 0, NO_INDEX, NO_INDEX, NO_INDEX, {0}};
    table->may_be_cut = true;
    int more = readings->source->columns ? go_by_mapping(&layout, error) : go_by_headings(&layout, error);
    while (more == 0 && layout.terms.count > 0 && (more = table_next(table, error)) > 0)
        more = read_row(&layout, error);
    notes_on_table_end(readings->notes, table);
    readings->log->is_local_time |= table->saw_local_time;
    vec_free(&layout.terms);
    return more;
}
