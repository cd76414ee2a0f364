// Shares a recorded power trace among recorded spans of time, and stores that as a run.
#pragma once

#include "format/power/power_log.h"
#include "model/profile/profile.h"
#include "model/summary.h"

typedef struct {
    Summary summary;
    Profile profile;
    Notes notes;
} ImportedSpans;

// `offset_s` is added to the power log's times. Release the result even if this fails.
int import_spans(const char *path, const PowerSource *power, double offset_s, ImportedSpans *result,
                 Error *error);
void imported_spans_free(ImportedSpans *result);
