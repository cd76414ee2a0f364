// Readings in JSON: Kwollect's list, a Prometheus range query, or the answers of a Tasmota or Shelly plug,
// one after another.
#include <stdio.h>
#include <string.h>

#include "base/json/stream.h"
#include "format/power/readings.h"

// What the maps around a value have said so far.
typedef struct {
    char node[128], metric[128], part[128];
    int64_t time_us;
    double value;
} Context;

typedef struct {
    Readings *readings;
    JsonStream stream;
} Reader;

static bool key_is_one_of(const JsonStream *stream, const char *keys)
{
    char spaced[sizeof stream->key + 2];
    snprintf(spaced, sizeof spaced, " %s ", stream->key);
    return strstr(keys, spaced) != NULL;
}

static void read_name(JsonStream *stream, char *name, size_t size)
{
    const char *text = json_read_text(stream);
    snprintf(name, size, "%s", text ? text : "");
}

static int64_t read_time(Reader *reader)
{
    const char *text = json_read_text(&reader->stream);
    // A Shelly also gives the time of day alone.
    if (!text || (strlen(text) == 5 && text[2] == ':'))
        return NO_TIME;
    char *end;
    double number = strtod(text, &end);
    if (!*end && number >= 0 && number < 1e14)
        return us_from_seconds(number < 1e11 ? number : number / 1000);
    Date date;
    const char *fault = date_parse(text, DATE_ORDER_UNKNOWN, &date);
    if (fault)
        json_fail(&reader->stream, "cannot read '%.60s': %s", text, fault);
    reader->readings->log->is_local_time |= !date.has_zone;
    return fault ? NO_TIME : date.unix_us;
}

static Place here(const Reader *reader)
{
    return (Place){reader->stream.input->path, reader->stream.line};
}

static bool is_rapl_half(const char *metric)
{
    return metric && (strstr(metric, "node_rapl_package") || strstr(metric, "node_rapl_dram"));
}

// RAPL's package and memory are the two halves of one whole. Its cores lie inside the package.
static bool takes_metric(Reader *reader, const char *metric)
{
    return (is_rapl_half(reader->readings->metric) && is_rapl_half(metric)) ||
           (!strstr(metric, "core_joules") && readings_take_metric(reader->readings, metric, here(reader)));
}

// A node's parts, such as its GPUs, are channels named NODE/PART.
static void add(Reader *reader, const Context *context)
{
    Readings *readings = reader->readings;
    if (*context->metric && !takes_metric(reader, context->metric))
        return;
    Scale scale = *context->metric ? readings->metric_scale : readings->stated;
    if (context->value < 0)
        json_fail(&reader->stream, "a reading is negative");
    char name[400];
    snprintf(name, sizeof name, "%.*s%s%s%s", (int)strcspn(context->node, ":"), context->node,
             *context->part ? "/" : "", *context->part ? context->metric : "", context->part);
    readings_add(readings, readings_channel(readings, *name ? name : "power", scale.measure),
                 context->time_us, context->value * scale.factor);
}

// [[TIME, "VALUE"], ...]
static void read_pairs(Reader *reader, Context context)
{
    JsonStream *stream = &reader->stream;
    readings_begin_batch(reader->readings, here(reader));
    for (json_open_list(stream); json_next_item(stream);) {
        json_open_list(stream);
        context.time_us = json_next_item(stream) ? read_time(reader) : NO_TIME;
        const char *text =
            context.time_us != NO_TIME && json_next_item(stream) ? json_read_text(stream) : NULL;
        if (!text || json_next_item(stream)) {
            json_fail(stream, "this is not a time and a value");
            return;
        }
        context.value = strtod(text, NULL);
        add(reader, &context);
    }
}

static void read_any(Reader *reader, Context *context);

static void read_member(Reader *reader, Context *context)
{
    JsonStream *stream = &reader->stream;
    char next = json_peek(stream);
    if (next == '[' && json_key_is(stream, "values")) {
        read_pairs(reader, *context);
    } else if (next == '[' && json_key_is(stream, "Power")) {
        context->value = 0;
        for (json_open_list(stream); json_next_item(stream);)
            context->value += json_read_number(stream);
    } else if (next == '{' || next == '[') {
        read_any(reader, context);
    } else if (key_is_one_of(stream, " timestamp time Time unixtime ts ")) {
        int64_t time_us = read_time(reader);
        context->time_us = time_us == NO_TIME ? context->time_us : time_us;
    } else if (key_is_one_of(stream, " value Power power apower watts ")) {
        context->value = json_read_number(stream);
    } else if (key_is_one_of(stream, " device_id node host ") ||
               (json_key_is(stream, "instance") && !*context->node)) {
        read_name(stream, context->node, sizeof context->node);
    } else if (key_is_one_of(stream, " metric_id __name__ ")) {
        read_name(stream, context->metric, sizeof context->metric);
    } else if (key_is_one_of(stream, " gpu index sensor ")) {
        read_name(stream, context->part, sizeof context->part);
    } else {
        json_skip(stream);
    }
}

// Each item of a list stands alone, while the maps inside a map add to what it says.
static void read_item(Reader *reader, Context context)
{
    context.value = NAN;
    read_any(reader, &context);
    if (isnan(context.value))
        return;
    if (context.time_us == NO_TIME)
        json_fail(&reader->stream, "the reading has no time");
    else
        add(reader, &context);
}

static void read_any(Reader *reader, Context *context)
{
    JsonStream *stream = &reader->stream;
    char next = json_peek(stream);
    if (next == '{')
        for (json_open_map(stream); json_next_key(stream);)
            read_member(reader, context);
    else if (next == '[')
        for (json_open_list(stream); json_next_item(stream);)
            read_item(reader, *context);
    else
        json_skip(stream);
}

int power_json_read(Readings *readings, Input *input, Error *error)
{
    Reader reader = {.readings = readings};
    json_stream_begin(&reader.stream, input, error);
    while (!reader.stream.failed && json_peek(&reader.stream))
        read_item(&reader, (Context){.time_us = NO_TIME});
    return json_stream_end(&reader.stream);
}
