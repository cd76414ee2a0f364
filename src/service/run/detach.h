// Moves a run into a session of its own, where it outlives the terminal. The command that started it stays
// until the run has begun or has failed to, so that the user hears of bad input.
#pragma once

#include <stdbool.h>

#include "base/text.h"

#define DETACHED_LOG "console.log"

typedef struct {
    bool is_child;
    int report_fd; // the child's, until it has reported
    char *log_path;
    // What the parent learns. `said` is all that the child printed on the way.
    char run_id[64];
    Text said;
} Detachment;

// Returns twice. In the parent it fails as the child did, if that never began. In the child, standard output
// and error go to the log. Free the detachment in any case.
int detach(Detachment *detachment, Error *error);
// The child's report, which lets the parent go. The first moves the log into the run's folder.
void detach_report_begun(Detachment *detachment, const char *run_id, const char *run_folder);
void detach_report_failure(Detachment *detachment, const Error *error);
void detach_free(Detachment *detachment);
