// The meters' readings in a stored run.
#pragma once

#include "record/store.h"

// In a measured command's run: the machine's whole power, which is no meter's own channel.
#define TOTAL_POWER_CHANNEL "power_w"

typedef struct {
    uint32_t node; // may be NO_INDEX
    const char *channel, *unit;
    int64_t time_us;
    double value; // NAN for a gap
} StoredSample;

typedef void SampleVisitor(void *context, const StoredSample *sample);
// Each channel's come in order of time.
int stored_samples(StoredRun *run, SampleVisitor *visit, void *context, Error *error);
