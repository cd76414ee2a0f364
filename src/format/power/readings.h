// What the readers of power logs share.
#pragma once

#include "base/table/reader.h"
#include "format/power/power_log.h"

typedef enum {
    MEASURE_UNSTATED, // watts, unless the numbers only ever rise
    MEASURE_WATTS,
    MEASURE_JOULES,  // a counter, or the energy since the reading before
    MEASURE_COUNTER, // of joules
} Measure;

// While a log is read, a channel's readings hold the meter's own values.
typedef struct {
    Measure measure;
    uint32_t merged;            // values in the last reading
    bool has_risen, has_fallen; // in time
} Series;

typedef struct {
    PowerLog *log;
    const PowerSource *source;
    Notes *notes;
    VEC(Series) series; // for each channel
    size_t total;
    uint32_t stride;      // values that go into one reading
    Measure unit_measure; // from the source's unit
    double unit_factor;
} Readings;

uint32_t readings_channel(Readings *readings, const char *name, Measure measure);
// NAN is no reading.
void readings_add(Readings *readings, uint32_t index, int64_t time_us, double value);
// Turns the values into mean watts, and drops channels that have too few.
int readings_finish(Readings *readings, Error *error);

int power_table_read(Readings *readings, TableReader *table, Error *error);
int power_json_read(Readings *readings, Input *input, Error *error);
// Returns 1, with the input unread, if it is none of the meters' own formats.
int power_lines_read(Readings *readings, Input *input, Error *error);
// What a metric or heading measures, by its name; false if it is neither power nor energy.
bool measure_of_name(const char *name, Measure *measure, double *factor);
