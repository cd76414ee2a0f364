// One run of one command under this machine's meters.
#pragma once

#include "model/energy/components.h"
#include "model/energy/ledger.h"

typedef enum {
    COUNTER_CYCLES,
    COUNTER_INSTRUCTIONS,
    COUNTER_CACHE_MISSES,
    COUNTER_BRANCH_MISSES,
    COUNTER_COUNT
} Counter;

// The machine over about a second. NAN stands for "not known".
typedef struct {
    double time_s; // of its end, since the command started
    double watts;
    double command_cores, other_cores;
    double memory_bytes, read_bytes_s, written_bytes_s; // the command's
    double network_bytes_s, mhz, celsius;
    const char *governor;           // or NULL
    double counts_s[COUNTER_COUNT]; // the command's
} Moment;

typedef struct {
    int exit_status;  // 128 + N after signal N
    int signal;       // that ended the command, or 0
    int stop_signal;  // that wattflow got meanwhile, or 0
    int64_t start_us; // on the steady clock
    double seconds, cpu_s, other_cpu_s, peak_memory_bytes, read_bytes, written_bytes;
    double counts[COUNTER_COUNT]; // NAN where the kernel has no such counter
    Account energy;               // of the whole machine; `tasks_j` is the command's share
    double peak_watts;
    ComponentTotals components;
    VEC(Moment) moments;
} Trial;
