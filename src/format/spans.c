#include "format/spans.h"

#include "base/microseconds.h"
#include "base/table/reader.h"

typedef struct {
    uint32_t start, end, duration, name, lane;
} SpanColumns;

static int read_span(TableReader *table, const SpanColumns *columns, SpanList *spans, Error *error)
{
    const char *name = table_text(table, columns->name), *lane = table_text(table, columns->lane);
    TimedSpan span = {.name = name ? names_intern(&spans->names, name) : NO_INDEX,
                      .lane = lane ? names_intern(&spans->names, lane) : NO_INDEX};
    double seconds;
    if (table_time(table, columns->start, &span.start_us, error) < 0 ||
        table_time(table, columns->end, &span.end_us, error) < 0 ||
        table_quantity(table, columns->duration, QUANTITY_SECONDS, &seconds, error) < 0)
        return -1;
    if (span.end_us == NO_TIME && span.start_us != NO_TIME && seconds < 1e10)
        span.end_us = span.start_us + us_from_seconds(seconds);
    if (!name || span.start_us == NO_TIME || span.end_us == NO_TIME)
        return table_refuse(table, error, "the span has no %s",
                            !name                      ? "name"
                            : span.start_us == NO_TIME ? "start"
                                                       : "end");
    if (span.end_us < span.start_us)
        return table_refuse(table, error, "the span ends before it starts");
    vec_push(&spans->list, span);
    return 0;
}

static int outer_first(const void *left, const void *right)
{
    const TimedSpan *a = left, *b = right;
    if (a->start_us != b->start_us)
        return a->start_us < b->start_us ? -1 : 1;
    return (a->end_us < b->end_us) - (a->end_us > b->end_us);
}

int spans_read(SpanList *spans, const char *path, Error *error)
{
    *spans = (SpanList){0};
    TableReader table;
    int more = table_open(&table, path, error);
    SpanColumns columns = {table_column(&table, "start starttime begin began from"),
                           table_column(&table, "end endtime stop finish to"),
                           table_column(&table, "duration elapsed length"),
                           table_column(&table, "name span phase region function label kernel"),
                           table_column(&table, "thread tid stream rank")};
    if (more >= 0 && (columns.start == NO_INDEX || columns.name == NO_INDEX ||
                      (columns.end == NO_INDEX && columns.duration == NO_INDEX)))
        more = error_set(error, ERROR_INPUT, "%s needs the columns start, end (or duration) and name", path);
    while (more >= 0 && (more = table_next(&table, error)) > 0)
        more = read_span(&table, &columns, spans, error);
    table_close(&table);
    if (more < 0 || spans->list.count == 0)
        return more < 0 ? -1 : error_set(error, ERROR_INPUT, "%s has no spans", path);
    qsort(spans->list.items, spans->list.count, sizeof(TimedSpan), outer_first);
    return 0;
}

void spans_free(SpanList *spans)
{
    vec_free(&spans->list);
    names_free(&spans->names);
}
