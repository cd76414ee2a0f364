// Counts one of the kernel's events in one thread.
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

typedef struct {
    uint32_t type;
    uint64_t config;
} CountedEvent;

// By its name in perf, or as rHEX. It fails unless the kernel will count it.
int event_choose(const char *name, CountedEvent *event, Error *error);
// A descriptor, or -1.
int event_open(const CountedEvent *event, pid_t thread);
// The count so far.
double event_read(int fd);

int perf_open(struct perf_event_attr *wanted, pid_t thread, int cpu);
// Explains the failure of perf_open(), and how to allow it. Returns -1.
int perf_refusal(Error *error, const char *what);
