// The processor's own event counts for the next program that this thread starts, and for all that it starts
// in turn.
#pragma once

#include "model/energy/trial.h"

typedef struct {
    int fds[COUNTER_COUNT];
} Counters;

Counters counters_open(void);
// The counts so far. One that the kernel does not offer is NAN.
void counters_read(const Counters *counters, double *counts);
void counters_close(const Counters *counters);
