// Gathers a meter's values, and turns them into mean watts.
#include "format/power/readings.h"

#include <string.h>

enum {
    MOST_READINGS = 2000000,
    MOST_WATTS = 1000000000,
    GAP_INTERVALS = 10, // of the usual length, which with no reading make a gap
};

void readings_begin_batch(Readings *readings, Place place)
{
    readings->batch++;
    readings->batch_place = place;
}

bool readings_take_metric(Readings *readings, const char *metric, Place place)
{
    if (readings->metric && strcmp(metric, readings->metric) == 0)
        return true;
    if (!names_power(metric))
        return false;
    if (readings->metric) {
        notes_add(readings->notes, place, "only the metric %s is used, and not %s", readings->metric, metric);
        return false;
    }
    readings->metric = text_format("%s", metric);
    readings->metric_scale = scale_of_name(metric, readings->stated);
    return true;
}

uint32_t readings_channel(Readings *readings, const char *name, Measure measure)
{
    PowerLog *log = readings->log;
    uint32_t channel = names_intern(&log->names, name);
    if (channel == log->channels.count) {
        vec_push(&log->channels, (PowerChannel){.name = names_at(&log->names, channel)});
        vec_push(&readings->series, (Series){.measure = measure});
    }
    return channel;
}

// The mean of times and of values keeps both a power's energy and a counter's slope.
static void merge(PowerReading *into, uint32_t weight, PowerReading reading)
{
    into->time_us += (reading.time_us - into->time_us) / (weight + 1);
    into->watts += (reading.watts - into->watts) / (weight + 1);
}

// The first and the last reading stay as they are, so that the log keeps its length.
static void halve(Readings *readings)
{
    readings->total = 0;
    for (size_t i = 0; i < readings->log->channels.count; i++) {
        PowerChannel *channel = &readings->log->channels.items[i];
        PowerReading *items = channel->readings.items;
        size_t count = channel->readings.count, kept = count > 0;
        for (size_t at = 1; at < count; at++) {
            if (at % 2 == 0 && at + 1 < count)
                merge(&items[kept - 1], 1, items[at]);
            else
                items[kept++] = items[at];
        }
        readings->total += channel->readings.count = kept;
        readings->series.items[i].merged = 2 * readings->stride;
    }
    readings->stride *= 2;
}

// Two meters under one name would pass for one, at half their sum.
static void note_overlap(Readings *readings, Series *series, const char *name, int64_t time_us)
{
    Extent *extent = &series->extent;
    if (series->batch != readings->batch) {
        series->batch = readings->batch;
        series->earlier = *extent;
        *extent = (Extent){time_us, time_us};
    }
    extent->from_us = time_us < extent->from_us ? time_us : extent->from_us;
    extent->to_us = time_us > extent->to_us ? time_us : extent->to_us;
    if (time_us <= series->earlier.from_us || time_us >= series->earlier.to_us)
        return;
    series->earlier = (Extent){0};
    notes_add(readings->notes, readings->batch_place,
              "'%s' has had readings for this time already, and the two are averaged; if they are of "
              "different nodes, give each its node's name",
              name);
}

void readings_add(Readings *readings, uint32_t index, int64_t time_us, double value)
{
    if (!isfinite(value))
        return;
    PowerChannel *channel = &readings->log->channels.items[index];
    Series *series = &readings->series.items[index];
    PowerReading *items = channel->readings.items, reading = {time_us, value};
    size_t count = channel->readings.count;
    note_overlap(readings, series, channel->name, time_us);
    series->has_risen |= count > 0 && time_us > items[count - 1].time_us;
    series->has_fallen |= count > 0 && time_us < items[count - 1].time_us;
    if (count > 2 && series->merged < readings->stride) {
        merge(&items[count - 2], series->merged++, items[count - 1]);
        items[count - 1] = reading;
        return;
    }
    series->merged = 1;
    vec_push(&channel->readings, reading);
    if (++readings->total >= MOST_READINGS + 3 * readings->log->channels.count)
        halve(readings);
}

static int compare_times(const void *a, const void *b)
{
    int64_t first = ((const PowerReading *)a)->time_us, second = ((const PowerReading *)b)->time_us;
    return (first > second) - (first < second);
}

// Readings of the same time become their mean.
static void put_in_order(PowerChannel *channel)
{
    PowerReading *items = channel->readings.items;
    size_t kept = 0;
    qsort(items, channel->readings.count, sizeof *items, compare_times);
    for (size_t at = 0, same = 0; at < channel->readings.count; at++) {
        same = kept > 0 && items[at].time_us == items[kept - 1].time_us ? same + 1 : 0;
        if (same)
            merge(&items[kept - 1], (uint32_t)same, items[at]);
        else
            items[kept++] = items[at];
    }
    channel->readings.count = kept;
}

static int64_t usual_interval_us(const PowerChannel *channel)
{
    PowerReading sample[255];
    size_t intervals = channel->readings.count - 1, count = intervals < 255 ? intervals : 255;
    for (size_t i = 0; i < count; i++) {
        const PowerReading *reading = &channel->readings.items[i * intervals / count];
        sample[i] = (PowerReading){reading[1].time_us - reading->time_us, 0};
    }
    qsort(sample, count, sizeof *sample, compare_times);
    return sample[count / 2].time_us;
}

// A counter may wrap or be reset now and then, while power falls about as often as it rises.
static Measure judge(const PowerChannel *channel, Measure stated)
{
    const PowerReading *items = channel->readings.items;
    size_t steps = channel->readings.count - 1, rises = 0, falls = 0;
    for (size_t i = 0; i < steps; i++) {
        rises += items[i + 1].watts > items[i].watts;
        falls += items[i + 1].watts < items[i].watts;
    }
    if (stated == MEASURE_JOULES)
        return rises > 2 * falls ? MEASURE_COUNTER : MEASURE_JOULES;
    if (stated == MEASURE_UNSTATED)
        return steps >= 20 && 20 * rises > 19 * steps ? MEASURE_COUNTER : MEASURE_WATTS;
    return stated;
}

// Returns how many times a counter went back.
static size_t make_watts(PowerChannel *channel, Measure measure)
{
    PowerReading *items = channel->readings.items;
    int64_t longest_us = GAP_INTERVALS * (usual_interval_us(channel) + SECOND_US);
    size_t resets = 0;
    for (size_t i = channel->readings.count - 1; i > 0; i--) {
        int64_t span_us = items[i].time_us - items[i - 1].time_us;
        double now = items[i].watts, before = items[i - 1].watts, seconds = us_to_seconds(span_us);
        if (measure == MEASURE_COUNTER) {
            resets += now < before;
            items[i].watts = now < before ? NAN : (now - before) / seconds;
        } else {
            double watts = measure == MEASURE_WATTS ? (now + before) / 2 : now / seconds;
            items[i].watts = span_us > longest_us ? NAN : watts;
        }
    }
    items[0].watts = NAN;
    return resets;
}

static void finish_channel(Readings *readings, PowerChannel *channel, Measure stated)
{
    Measure measure = judge(channel, stated);
    if (stated == MEASURE_UNSTATED && measure == MEASURE_COUNTER)
        notes_add(readings->notes, NOWHERE,
                  "'%s' keeps rising, so it is read as a counter of joules; --power-unit names another unit",
                  channel->name);
    if (measure == MEASURE_JOULES)
        notes_add(readings->notes, NOWHERE,
                  "'%s' is no counter, so each value is read as the energy since the one before",
                  channel->name);
    for (size_t i = 0; measure == MEASURE_JOULES && i < channel->readings.count; i++)
        channel->readings.items[i].watts *= i + 1 < channel->readings.count ? readings->stride : 1;
    channel->is_counter = measure == MEASURE_COUNTER;
    size_t resets = make_watts(channel, measure);
    if (resets)
        notes_add(readings->notes, NOWHERE,
                  "the counter '%s' goes back %zu time%s; those intervals are unknown", channel->name, resets,
                  resets > 1 ? "s" : "");
}

// A meter's mark for "no value" is often the largest number that it has.
static int check_size(const PowerChannel *channel, const char *path, Error *error)
{
    for (size_t i = 0; i < channel->readings.count; i++) {
        const PowerReading *reading = &channel->readings.items[i];
        if (reading->watts > MOST_WATTS || reading->watts < 0)
            return error_set(error, ERROR_INPUT,
                             "%s: '%s' draws %g W at %s, which cannot be; check its unit, or empty that cell",
                             path, channel->name, reading->watts, date_show(reading->time_us).text);
    }
    return 0;
}

int readings_finish(Readings *readings, Error *error)
{
    PowerLog *log = readings->log;
    const char *path = readings->source->paths[0];
    for (size_t i = 0; readings->stride > 1 && i < log->channels.count; i++)
        if (readings->series.items[i].has_risen && readings->series.items[i].has_fallen)
            return error_set(error, ERROR_INPUT,
                             "%s: a log of more than %d readings must be in order of time", path,
                             MOST_READINGS);
    size_t kept = 0;
    for (size_t i = 0; i < log->channels.count; i++) {
        PowerChannel *channel = &log->channels.items[i];
        if (channel->readings.count > 1)
            put_in_order(channel);
        if (channel->readings.count == 1)
            notes_add(readings->notes, (Place){path, 0}, "'%s' has one reading, which is too few",
                      channel->name);
        if (channel->readings.count < 2) {
            vec_free(&channel->readings);
            continue;
        }
        finish_channel(readings, channel, readings->series.items[i].measure);
        log->channels.items[kept++] = *channel;
    }
    log->channels.count = kept;
    for (size_t i = 0; i < kept; i++)
        if (check_size(&log->channels.items[i], path, error) < 0)
            return -1;
    return kept ? 0 : error_set(error, ERROR_INPUT, "%s holds fewer than two readings of power", path);
}
