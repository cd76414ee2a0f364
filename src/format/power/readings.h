// What the readers of power logs share.
#pragma once

#include "base/table/reader.h"
#include "format/power/power_log.h"
#include "format/power/scale.h"

// The times between a first and a last reading.
typedef struct {
    int64_t from_us, to_us;
} Extent;

// While a log is read, a channel's readings hold the meter's own values.
typedef struct {
    Measure measure;
    uint32_t merged;            // values in the last reading
    bool has_risen, has_fallen; // in time
    uint32_t batch;             // that it was last added to in
    Extent extent, earlier;     // in that batch, and in the one before
} Series;

typedef struct {
    PowerLog *log;
    const PowerSource *source;
    Notes *notes;
    VEC(Series) series; // for each channel
    size_t total;
    uint32_t stride; // values that go into one reading
    Scale stated;    // by the source's unit
    uint32_t batch;
    Place batch_place;
    char *metric; // the one that is used of the current file, or NULL
    Scale metric_scale;
} Readings;

// A batch is a file, or one series of a query's answer. A channel's batches should not overlap in time.
void readings_begin_batch(Readings *readings, Place place);
// Whether the metric is the one to use, which is a file's first of power or energy.
bool readings_take_metric(Readings *readings, const char *metric, Place place);
uint32_t readings_channel(Readings *readings, const char *name, Measure measure);
// NAN is no reading.
void readings_add(Readings *readings, uint32_t index, int64_t time_us, double value);
// Turns the values into mean watts, and drops channels that have too few.
int readings_finish(Readings *readings, Error *error);

int power_table_read(Readings *readings, TableReader *table, Error *error);
int power_json_read(Readings *readings, Input *input, Error *error);
// Returns 1, with the input unread, if it is none of the meters' own formats.
int power_lines_read(Readings *readings, Input *input, Error *error);
