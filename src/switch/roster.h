// What the pool's manager says of a node. A survey of a large pool is costly, so threads share each one for a
// few times as long as it took.
#pragma once

#include <pthread.h>

#include "batch/batch.h"

// Set `system` and `lock`, and release `survey` at the end.
typedef struct {
    const BatchSystem *system;
    pthread_mutex_t lock;
    BatchSurvey survey;
    int64_t began_us, stale_us;
    int result;
    Error error;
} Roster;

typedef struct {
    bool is_manager, is_busy;
} Listing;

// From a survey that began after `not_before_us`, on the steady clock.
int roster_look_up(Roster *roster, const char *node, int64_t not_before_us, Listing *listing, Error *error);
