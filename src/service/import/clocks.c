#include <time.h>

#include "base/units.h"
#include "service/import/study.h"

#define QUARTER_HOUR_US (900 * SECOND_US)

enum {
    WIDEST_ZONE_QUARTERS = 14 * 4
};

typedef struct {
    int64_t from_us, to_us;
} Period;

static Period period_of(const PowerLog *power)
{
    Period period = {NEVER_US, NO_TIME};
    for (size_t i = 0; i < power->channels.count; i++) {
        const PowerChannel *channel = &power->channels.items[i];
        int64_t first_us = channel->readings.items[0].time_us;
        int64_t last_us = channel->readings.items[channel->readings.count - 1].time_us;
        period.from_us = first_us < period.from_us ? first_us : period.from_us;
        period.to_us = last_us > period.to_us ? last_us : period.to_us;
    }
    return period;
}

// The share of the run that the power log spans, if the run began at that time of the power log's.
static double covered(const Study *study, Period power, int64_t began_us)
{
    double from = (double)(power.from_us > began_us ? power.from_us - began_us : 0);
    double to = fmin((double)(power.to_us - began_us), (double)study->end_us);
    return fmax(to - from + 1, 0) / (double)(study->end_us + 1);
}

// The same day and time in the year that brings it nearest.
static int64_t in_nearest_year(int64_t time_us, int64_t near_us)
{
    time_t seconds = (time_t)(time_us / SECOND_US), near = (time_t)(near_us / SECOND_US);
    struct tm own = {0}, other = {0};
    gmtime_r(&seconds, &own);
    gmtime_r(&near, &other);
    int year = 1900 + other.tm_year + (other.tm_mon - own.tm_mon > 6) - (own.tm_mon - other.tm_mon > 6);
    return date_to_unix_s(year, own.tm_mon + 1, own.tm_mday) * SECOND_US + time_us % (86400 * SECOND_US);
}

// Where one of the logs names no time zone, they may be a whole number of quarter hours apart.
static int find_zone(Study *study, Period power, int64_t *began_us, Error *error)
{
    double best = covered(study, power, *began_us);
    if (best > 0.9) {
        notes_add(&study->log.notes, NOWHERE,
                  "dates without a zone are taken as UTC; if they are not, give --power-offset");
        return 0;
    }
    int shift = 0, equals = 0;
    for (int quarters = -WIDEST_ZONE_QUARTERS; quarters <= WIDEST_ZONE_QUARTERS; quarters++) {
        // Zones of half and quarter hours are rare, so they must fit better than a whole hour does.
        double share =
            covered(study, power, *began_us + quarters * QUARTER_HOUR_US) - (quarters % 4 ? 0.01 : 0);
        equals = share > best ? 0 : equals + (share == best);
        shift = share > best ? quarters : shift;
        best = fmax(best, share);
    }
    if (best <= 0.9)
        return 0;
    if (equals > 0)
        return error_set(error, ERROR_INPUT,
                         "the logs seem to be in different time zones, and several would fit; give "
                         "--power-offset, which is added to the power log's times, such as 2h or -5h");
    *began_us += shift * QUARTER_HOUR_US;
    notes_add(&study->log.notes, NOWHERE,
              "the logs match only in different time zones, so %+g h is added to the power log's times",
              -shift / 4.0);
    return 0;
}

// When the run began, by the power log's clock.
static int find_beginning(Study *study, Period power, int64_t *began_us, Error *error)
{
    const JobLog *log = &study->log;
    double offset_s = study->options->power_offset_s;
    bool power_has_dates = power.from_us >= EARLIEST_DATE_US;
    *began_us = log->first_us;
    if (power_has_dates != (log->clock != CLOCK_NONE)) {
        *began_us = power.from_us;
        notes_add(&study->log.notes, NOWHERE,
                  "only one of the logs has dates, so they are taken to begin together");
    } else if (log->clock == CLOCK_YEARLESS) {
        *began_us = in_nearest_year(log->first_us, power.from_us);
    }
    bool is_local = log->clock == CLOCK_LOCAL || log->clock == CLOCK_YEARLESS;
    if (!isnan(offset_s))
        *began_us -= llround(offset_s * 1e6);
    else if (power_has_dates && log->clock != CLOCK_NONE && (is_local != study->power.is_local_time) &&
             find_zone(study, power, began_us, error) < 0)
        return -1;
    if (power_has_dates && !study->power.is_local_time)
        study->began_unix_us = log->clock == CLOCK_ZONED ? log->first_us : *began_us;
    if (covered(study, power, *began_us) > 0)
        return 0;
    return error_set(error, ERROR_INPUT,
                     "the power log runs from %s to %s, but the jobs from %s to %s; if a clock is off, give "
                     "--power-offset",
                     date_show(power.from_us).text, date_show(power.to_us).text, date_show(*began_us).text,
                     date_show(*began_us + study->end_us).text);
}

// perf's count is of the whole command, which takes a little longer than its tasks.
static int spread_total(Study *study, Error *error)
{
    PowerReading *total = &study->power.channels.items[0].readings.items[1];
    double counted_s = us_to_seconds(total->time_us), run_s = us_to_seconds(study->end_us);
    if (run_s <= 0 || counted_s < 0.95 * run_s - 2 || counted_s > 1.25 * run_s + 300)
        return error_set(error, ERROR_INPUT,
                         "%s counted for %s, but the run took %s, so it is of another run",
                         study->options->power.paths[0], units_show(counted_s, QUANTITY_SECONDS).text,
                         units_show(run_s, QUANTITY_SECONDS).text);
    *total = (PowerReading){study->end_us, total->watts * counted_s / run_s};
    notes_add(&study->log.notes, NOWHERE,
              "perf counted for %s, all of which is charged to the run; one total can scale a model, but not "
              "tell idle from busy",
              units_show(counted_s, QUANTITY_SECONDS).text);
    return 0;
}

// The run is cut out of a power log. But where the jobs' log leaves its end open, a power log that begins
// with the run and ends just after the last job is that run's own recording, and counts whole.
static void take_own_recording(Study *study, Period power)
{
    int64_t after_us = power.to_us - study->end_us;
    if (!study->log.has_open_end || llabs(power.from_us) > 2 * SECOND_US || after_us <= 0 ||
        after_us > study->end_us / 20)
        return;
    study->window_us = power.to_us;
    for (size_t i = 0; i < study->power.channels.count; i++)
        study->result->after_end_j +=
            fmax(power_mean_watts(&study->power.channels.items[i], study->end_us, power.to_us), 0) *
            us_to_seconds(after_us);
    notes_add(
        &study->log.notes, NOWHERE,
        "the power log began with the run, so it counts whole: %s of it, in %s, came after the last task",
        units_show(study->result->after_end_j, QUANTITY_JOULES).text,
        units_show(us_to_seconds(after_us), QUANTITY_SECONDS).text);
}

int clocks_align(Study *study, Error *error)
{
    const JobLog *log = &study->log;
    PowerLog *power = &study->power;
    study->window_us = study->end_us = log->last_us - log->first_us;
    study->began_unix_us = log->clock <= CLOCK_LOCAL ? log->first_us : 0;
    if (power->channels.count == 0)
        return 0;
    if (power->is_total)
        return spread_total(study, error);
    int64_t began_us;
    if (find_beginning(study, period_of(power), &began_us, error) < 0)
        return -1;
    for (size_t i = 0; i < power->channels.count; i++)
        for (size_t j = 0; j < power->channels.items[i].readings.count; j++)
            power->channels.items[i].readings.items[j].time_us -= began_us;
    take_own_recording(study, period_of(power));
    return 0;
}
