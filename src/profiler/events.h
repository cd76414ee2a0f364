// Counts one of the kernel's events in one thread.
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/system/perf_event.h"

typedef struct {
    uint32_t type;
    uint64_t config;
} CountedEvent;

// By its name in perf, or as rHEX. It fails unless the kernel will count it.
int event_choose(const char *name, CountedEvent *event, Error *error);
// A descriptor for perf_count(), or -1.
int event_open(const CountedEvent *event, pid_t thread);
// Explains the failure of perf_open(), and how to allow it. Returns -1.
int perf_refusal(Error *error, const char *what);
