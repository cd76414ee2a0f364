// The wait of a run with --minimise. The run is first made ready as if to start, so that what would stop it
// is said at once. It then holds its folders and has a record, but leaves the nodes and meters alone.
#pragma once

#include "model/workflow/arrival.h"
#include "record/record.h"

// A zeroed one is a run that does not wait.
typedef struct {
    VEC(Start) starts; // of the one workflow, or of each of several
    int64_t until_unix_us;
    Record *record; // until the run takes it over
} Waiting;
