#include <string.h>

#include "base/text.h"
#include "format/power/readings.h"

static int read_file(Readings *readings, const char *path, Error *error)
{
    Input input;
    int result = input_open(&input, path, error);
    const char *start = result == 0 ? input.at + strspn(input.at, " \t\r\n") : "";
    readings_begin_batch(readings, (Place){path, 0});
    if (*start == '{' || (*start == '[' && strchr("{] \t\r\n", start[1])))
        result = power_json_read(readings, &input, error);
    else if (result == 0)
        result = readings->source->columns ? 1 : power_lines_read(readings, &input, error);
    if (result > 0) {
        TableReader table;
        result = table_adopt(&table, &input, error) < 0 ? -1 : power_table_read(readings, &table, error);
        table_close(&table);
    }
    input_close(&input);
    free(readings->metric);
    readings->metric = NULL;
    return result;
}

int power_log_read(PowerLog *log, const PowerSource *source, Notes *notes, Error *error)
{
    *log = (PowerLog){0};
    Readings readings = {.log = log, .source = source, .notes = notes, .stride = 1};
    readings.stated = source->unit ? scale_of_unit(source->unit) : SCALE_UNSTATED;
    if (source->unit && !readings.stated.measure)
        return error_set(error, ERROR_INPUT, "'%s' is no unit of power or energy, such as W, mW, J or kWh",
                         source->unit);
    int result = 0;
    for (size_t i = 0; result == 0 && i < source->path_count; i++)
        result = read_file(&readings, source->paths[i], error);
    result = result < 0 ? -1 : readings_finish(&readings, error);
    vec_free(&readings.series);
    return result;
}

void power_log_free(PowerLog *log)
{
    for (size_t i = 0; i < log->channels.count; i++)
        vec_free(&log->channels.items[i].readings);
    vec_free(&log->channels);
    names_free(&log->names);
}

double power_mean_watts(const PowerChannel *channel, int64_t from_us, int64_t to_us)
{
    const PowerReading *items = channel->readings.items;
    size_t at = 0, count = channel->readings.count;
    for (size_t end = count; at < end;) {
        size_t middle = (at + end) / 2;
        if (items[middle].time_us <= from_us)
            at = middle + 1;
        else
            end = middle;
    }
    double sum = 0;
    for (int64_t time_us = from_us; time_us < to_us; time_us = items[at++].time_us) {
        if (at == count)
            return NAN;
        sum += items[at].watts * (double)((items[at].time_us < to_us ? items[at].time_us : to_us) - time_us);
    }
    return sum / (double)(to_us - from_us);
}

void power_channel_add(PowerChannel *sum, const PowerChannel *part)
{
    for (size_t i = 1; i < sum->readings.count; i++) {
        PowerReading *reading = &sum->readings.items[i];
        reading->watts += power_mean_watts(part, reading[-1].time_us, reading->time_us);
    }
}
