// What this process may use of the machine.
#pragma once

#include <stdint.h>

typedef struct {
    uint32_t cores;      // the fewer of its CPU affinity and its cgroups' quota, rounded up
    uint32_t memory_mib; // the lesser of the machine's memory and its cgroups' limit
} Machine;

Machine machine_probe(void);
