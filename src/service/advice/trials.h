// Simulations of a stored run on its own cluster, each with something changed.
#pragma once

#include "service/advice/advice.h"

typedef struct {
    // What is changed. With nothing, it is the run as it was.
    const char *policy; // NULL for the run's own
    bool plans_anew; // the controller knows this run's times, and may switch any node that is not `never_off`
    double slowdown; // with `plans_anew`: how much longer than stock it may take; NAN for the fastest
    uint32_t nodes;  // 0 for the run's own
    bool requests_less;  // each kind asks for what it used, and a margin
    const char *quicker; // this kind's tasks take QUICKER_SHARE less time; or NULL

    bool is_wanted;
    double seconds, joules, tasks_j; // NAN unless it was wanted and succeeded
    bool is_unread;                  // the stored run could not be read for it
    Error error;
} Trial;

// Runs those that are wanted, on every core.
void trials_run(Trial *trials, size_t count, const Report *report);
