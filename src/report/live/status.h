// How one run stands.
#pragma once

#include "base/json/json.h"
#include "base/text.h"
#include "model/summary.h"
#include "record/glance.h"

typedef struct {
    Summary summary;
    const Glance *glance; // NULL if the run has none
    int64_t now_unix_us;
    size_t other_live_runs;
} Status;

Json *status_to_json(const Status *status);
// No table in it has more than `most_rows`.
void status_to_text(const Status *status, size_t most_rows, Text *text);
