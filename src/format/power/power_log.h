// Logs of power meters, in any of the formats of docs/reference/power-logs.md.
#pragma once

#include "base/containers/names.h"
#include "base/dates.h"
#include "base/microseconds.h"
#include "format/notes.h"

// For table_column().
#define POWER_TIME_KEYS "timestamp datetime time unixtime epoch unix ts t elapsed seconds date"

// `watts` is the mean since the reading before; NAN for the first, and across a gap.
typedef struct {
    int64_t time_us;
    double watts;
} PowerReading;

// One node, port or component.
typedef struct {
    const char *name;
    VEC(PowerReading) readings; // in order of time, at least two
    bool is_counter;            // they were worked out from a counter of energy
} PowerChannel;

typedef struct {
    VEC(PowerChannel) channels;
    bool is_local_time; // its dates name no zone
    bool is_total;      // it is the energy of one whole command, as `perf stat` prints it
    Names names;
} PowerLog;

typedef struct {
    const char *const *paths; // files that continue one another, or that are of different nodes
    size_t path_count;
    const char *columns;   // such as "time=1,n1=3*4+5*6"; NULL to go by the headings
    const char *unit;      // of numbers whose heading has none, such as "mW" or "kWh"; may be NULL
    bool prefers_counters; // where a table has both energy and power
} PowerSource;

// Release the log even if this fails. Past two million readings, neighbours are merged.
int power_log_read(PowerLog *log, const PowerSource *source, Notes *notes, Error *error);
void power_log_free(PowerLog *log);
// Adds the part's watts to each of the sum's readings.
void power_channel_add(PowerChannel *sum, const PowerChannel *part);
// The mean over that time; NAN unless the readings cover all of it.
double power_mean_watts(const PowerChannel *channel, int64_t from_us, int64_t to_us);
