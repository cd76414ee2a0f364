// A batch system's tool that runs while the loop goes on. After each failure, the next waits twice as long.
// A zeroed Errand is ready. Times are on the steady clock.
#pragma once

#include "batch/tool.h"
#include "device/child.h"

typedef struct {
    Child child;
    char program[32];
    Text output; // of the last one that ended
    int64_t deadline_us, not_before_us;
    uint32_t failures;   // in a row
    bool failed_at_once; // it could not be started, which the next errand_finish() tells
    Error complaint;     // of the last failure
} Errand;

typedef enum {
    ERRAND_NO_NEWS,
    ERRAND_SUCCEEDED,
    ERRAND_FAILED,
    ERRAND_TIMED_OUT,
} ErrandNews;

// Whether none runs, and the pause after a failure is over.
bool errand_is_ready(const Errand *errand);
// Frees the tool. `input` may be NULL.
void errand_start(Errand *errand, Tool *tool, const char *input);
// Tells once of each end. It never waits for the tool.
ErrandNews errand_finish(Errand *errand);
// Waits for one that runs, since a submission or an edit must not be cut in half.
void errand_free(Errand *errand);

static inline bool errand_is_running(const Errand *errand)
{
    return errand->child.pid || errand->failed_at_once;
}
