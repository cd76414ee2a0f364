#include "record/samples.h"

#include "record/stored.h"

typedef struct {
    SampleVisitor *visit;
    void *context;
} SampleReader;

static int read_block(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    const SampleReader *reader = context;
    StoredSample sample = {column_index(row, 0), column_text(row, 1), column_text(row, 2),
                           column_time(row, 3), NAN};
    for (Decoder from = column_bytes(row, 4); from.at < from.end;) {
        sample.time_us = (int64_t)((uint64_t)sample.time_us + (uint64_t)get_signed(&from));
        sample.value = get_double(&from);
        if (from.broken || sample.time_us < -MOST_STORED_US || sample.time_us > MOST_STORED_US)
            return -1;
        reader->visit(reader->context, &sample);
    }
    return 0;
}

int stored_samples(StoredRun *run, SampleVisitor *visit, void *context, Error *error)
{
    return stored_rows(run, read_block, &(SampleReader){visit, context}, error,
                       "SELECT node, channel, unit, first_us, encoded FROM samples");
}
