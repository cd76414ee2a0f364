// Adds up, from one look at a queue to the next, what the jobs that run take. A zeroed Tally is empty.
#pragma once

#include <stdio.h>

#include "model/pool/queue.h"
#include "service/serve/usage.h"

typedef struct {
    UsageTable unsaved;
    Names jobs;         // that ran at the last look
    double last_unix_s; // of that look; 0 if there was none
    FILE *lock;         // once it is held
} Tally;

// While another `serve` keeps the totals of that batch system, this counts nothing.
void tally_add(Tally *tally, const char *system, const Queue *queue, double now_unix_s);
int tally_save(Tally *tally, const char *system, double most_bytes, Error *error);
void tally_free(Tally *tally);
