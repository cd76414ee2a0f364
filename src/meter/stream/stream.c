// A command or a serial device that prints readings. A command that ends is started again after its interval.
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "device/child.h"
#include "meter/kinds.h"
#include "meter/stream/headings.h"
#include "meter/stream/lines.h"
#include "meter/stream/port.h"

#define WATTSUP_START "#L,W,3,E,,1;" // log to the port once a second
#define GATHER_US 20000              // a fast command's lines are taken in batches
#define MOST_LAG_US (10 * SECOND_US) // of the device's clock, before it is set again

enum {
    LARGE_READ_BYTES = 128 * 1024,
    LONGEST_LINE = 1 << 20
};

typedef struct {
    uint32_t node;
    const char *column; // the node's whole draw; NULL if every column is a part of it
} Listener;

typedef struct {
    uint32_t channel; // NO_INDEX if nobody wants the column
    double clock_us;  // microseconds in a value of 1 if it is the time, else 0; negative until it has a value
    double scale;
} Route;

typedef struct {
    Meter meter;
    const char *command, *device;
    uint32_t baud;
    MeterUnit unit;
    VEC(Listener) listeners;
    Child child;
    int fd;
    Text pending;
    Lines lines;
    VEC(Route) routes; // for each of the lines' names
    int64_t started_us, last_row_us, clock_offset_us;
    bool backlog;
} Stream;

static uint32_t channel_for(Stream *stream, const char *column, MeterUnit unit)
{
    for (size_t i = 0; i < stream->listeners.count; i++) {
        const Listener *listener = &stream->listeners.items[i];
        Component component = listener->column ? COMPONENT_NODE : component_guess(column, COMPONENT_RAIL);
        if (!listener->column || strcmp(listener->column, column) == 0)
            return meter_add_channel(&stream->meter,
                                     channel_in_unit(column, component, listener->node, unit));
    }
    return NO_INDEX;
}

// A column gets its channel with its first value, so that one of words or dates gets none.
static const Route *route_of(Stream *stream, size_t place)
{
    uint32_t name = stream->lines.columns.items[place];
    while (stream->routes.count <= name)
        vec_push(&stream->routes, (Route){NO_INDEX, -1, 0});
    Route *route = &stream->routes.items[name];
    if (route->clock_us < 0 && !isnan(stream->lines.values.items[place])) {
        const char *column = names_at(&stream->lines.names, name);
        MeterUnit unit = heading_unit(column, stream->unit);
        // A column that a node names is wanted, whatever it seems to be.
        unit = unit.scale == 0 && stream->listeners.items[0].column ? stream->unit : unit;
        *route = (Route){NO_INDEX, heading_clock_us(column), unit.scale};
        if (route->clock_us == 0 && *column && unit.scale > 0)
            route->channel = channel_for(stream, column, unit);
    }
    return route;
}

// The device's own time, set against ours; or else `arrived_us`.
static int64_t time_of_row(Stream *stream, int64_t arrived_us)
{
    double unit_us = route_of(stream, 0)->clock_us, device_us = unit_us * stream->lines.values.items[0];
    if (unit_us <= 0 || !(fabs(device_us) < 1e18))
        return arrived_us;
    int64_t time_us = llround(device_us) + stream->clock_offset_us;
    if (!stream->clock_offset_us || time_us < stream->last_row_us || time_us < arrived_us - MOST_LAG_US ||
        time_us > stream->last_row_us + MOST_LAG_US) {
        stream->clock_offset_us = arrived_us - llround(device_us);
        return arrived_us;
    }
    return time_us;
}

static void take_row(Stream *stream, int64_t arrived_us)
{
    const Lines *lines = &stream->lines;
    stream->last_row_us = time_of_row(stream, arrived_us);
    for (size_t i = 0; i < lines->values.count; i++) {
        const Route *route = route_of(stream, i);
        if (route->channel != NO_INDEX)
            vec_push(&stream->meter.readings,
                     (Reading){route->channel, stream->last_row_us, lines->values.items[i] * route->scale});
    }
}

// Lines that came together are spread evenly since the ones before.
static void take_lines(Stream *stream)
{
    bool is_wattsup = stream->meter.ops == wattsup_meter.ops;
    char *line = stream->pending.items, *end = line + stream->pending.count, ending = is_wattsup ? ';' : '\n';
    int64_t now_us = clock_steady_us(),
            since_us = stream->last_row_us > stream->started_us && stream->last_row_us < now_us
                           ? stream->last_row_us
                           : now_us,
            count = 0;
    for (const char *at = line; (at = memchr(at, ending, (size_t)(end - at))); at++)
        count++;
    for (int64_t taken = 1; taken <= count; taken++) {
        char *stop = memchr(line, ending, (size_t)(end - line));
        stop[stop > line && stop[-1] == '\r' ? -1 : 0] = '\0';
        if ((is_wattsup ? lines_parse_wattsup : lines_parse)(&stream->lines, line))
            take_row(stream, since_us + (now_us - since_us) * taken / count);
        line = stop + 1;
    }
    stream->pending.count = end - line < LONGEST_LINE ? (size_t)(end - line) : 0;
    memmove(stream->pending.items, line, stream->pending.count);
}

static int start(Stream *stream, Error *error)
{
    stream->started_us = clock_steady_us();
    stream->pending.count = 0;
    stream->clock_offset_us = 0; // its clock may start again, or tell only whole seconds
    if (stream->device)
        stream->fd = port_open(stream->device, stream->baud,
                               stream->meter.ops == wattsup_meter.ops ? WATTSUP_START : NULL, error);
    else if (child_start_tied(&stream->child, KEYS("/bin/sh", "-c", stream->command), error) == 0)
        stream->fd = stream->child.output_fd;
    return stream->fd < 0 ? -1 : 0;
}

// The command is never quoted, since it may hold a secret. Nor, for the same reason, is its error output.
static int finish(Stream *stream, bool ended, Error *error)
{
    int result = 0;
    if (stream->device && stream->fd >= 0) {
        close(stream->fd);
        result = error_set(error, ERROR_FAILED, "%s has closed", stream->device);
    } else if (child_finish(&stream->child, ended, error) < 0) {
        result = error_set(error, ERROR_FAILED, "the meter's command failed; run it by hand to see why");
    } else if (stream->last_row_us < stream->started_us) {
        result = error_set(error, ERROR_FAILED, "the meter's command printed no reading");
    }
    stream->fd = -1;
    return result;
}

static int check_rows(const Stream *stream, Error *error)
{
    if (stream->lines.is_ambiguous)
        return error_set(error, ERROR_FAILED,
                         "a line such as 12,5 may be one number or two; say which with 'columns: [total]' or "
                         "'columns: [a, b]'");
    if (stream->lines.has_rows && stream->meter.channels.count == 0)
        return error_set(error, ERROR_FAILED,
                         "no column that it prints is a power; check 'unit', 'channel' and 'columns'");
    return 0;
}

static int read_stream(Meter *meter, int stop_fd, Error *error)
{
    Stream *stream = (Stream *)meter;
    int64_t resume_us = stream->fd < 0
                            ? stream->started_us + meter->interval_us
                            : clock_steady_us() + (stream->device || stream->backlog ? 0 : GATHER_US);
    read_before(-1, stop_fd, resume_us, &stream->pending);
    if (stream->fd < 0 && (clock_steady_us() < resume_us || start(stream, error) < 0))
        return error->kind ? -1 : 0;
    size_t before = stream->pending.count;
    ReadResult result =
        read_before(stream->fd, stop_fd, clock_steady_us() + 60 * SECOND_US, &stream->pending);
    stream->backlog = stream->pending.count - before >= LARGE_READ_BYTES;
    if (result == READ_ENDED)
        text_add_char(&stream->pending, '\n');
    if (result != READ_LATE)
        take_lines(stream);
    int status = result == READ_ENDED ? finish(stream, true, error) : 0;
    return check_rows(stream, error) < 0 ? -1 : status;
}

static void close_stream(Meter *meter)
{
    Stream *stream = (Stream *)meter;
    Error ignored;
    finish(stream, false, &ignored);
    vec_free(&stream->listeners);
    vec_free(&stream->pending);
    vec_free(&stream->routes);
    lines_free(&stream->lines);
}

static int set_up(Meter *meter, const Yaml *map, Error *error)
{
    Stream *stream = (Stream *)meter;
    const char *const *columns = NULL;
    stream->fd = -1;
    stream->started_us = INT32_MIN * SECOND_US;
    stream->baud = 115200;
    stream->unit.scale = 1;
    if (field_text(yaml_get(map, "command"), &stream->command, error) < 0 ||
        field_text(yaml_get(map, "device"), &stream->device, error) < 0 ||
        field_count(yaml_get(map, "baud"), &stream->baud, error) < 0 ||
        field_meter_unit(yaml_get(map, "unit"), &stream->unit, error) < 0 ||
        field_texts(&meter->arena, yaml_get(map, "columns"), &columns, error) < 0)
        return -1;
    if (!stream->command && !stream->device)
        return fields_refuse(map, error, "this meter needs '%s'",
                             meter->ops == command_meter.ops ? "command" : "device");
    if (columns)
        lines_name_columns(&stream->lines, columns);
    return 0;
}

static int add_node(Meter *meter, const Yaml *map, uint32_t node, Error *error)
{
    Stream *stream = (Stream *)meter;
    Listener listener = {node, NULL};
    if (field_text(yaml_get(map, "channel"), &listener.column, error) < 0)
        return -1;
    if (stream->listeners.count > 0 && !(listener.column && stream->listeners.items[0].column))
        return fields_refuse(map, error, "nodes that share this meter must each name their 'channel'");
    vec_push(&stream->listeners, listener);
    return 0;
}

static const MeterOps command_ops = {"command", read_stream, close_stream, .streams = true};
static const MeterOps serial_ops = {"serial", read_stream, close_stream, .streams = true};
static const MeterOps wattsup_ops = {"wattsup", read_stream, close_stream, .streams = true};
const MeterKind command_meter = {
    "command", KEYS("command", "unit", "columns"), KEYS("channel"), sizeof(Stream), &command_ops, set_up,
    add_node};
const MeterKind serial_meter = {
    "serial", KEYS("device", "baud", "unit", "columns"), KEYS("channel"), sizeof(Stream), &serial_ops, set_up,
    add_node};
const MeterKind wattsup_meter = {"wattsup",    KEYS("device"), NO_KEYS, sizeof(Stream),
                                 &wattsup_ops, set_up,         add_node};
