// The kernel's counts of what a program does in user space. That is what an ordinary user may watch, so root
// sees the same.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

// A descriptor, or -1 with errno.
int perf_open(struct perf_event_attr *wanted, pid_t thread, int cpu);
// The same on any CPU, for perf_count().
int perf_open_count(struct perf_event_attr *wanted, pid_t thread);
// The count so far, or NAN. It is an estimate if the kernel had too few counters and took turns.
double perf_count(int fd);
