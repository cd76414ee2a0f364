// This process's descendants, from /proc.
#pragma once

#include <sys/types.h>

typedef struct {
    double cpu_s;     // with that of the children that they have reaped, however short-lived
    double top_cpu_s; // the part of that which this process's children used themselves
    double memory_bytes, read_bytes, written_bytes;
} TreeUse;

// The main thread's children that have not been reaped, and all below them. Meters' helpers belong to other
// threads, so they are left out.
TreeUse processes_below(void);

typedef enum {
    PROCESS_UNKNOWN,
    PROCESS_DESCENDANT,
    PROCESS_STRANGER,
} Kinship;

Kinship process_kinship(pid_t pid);
