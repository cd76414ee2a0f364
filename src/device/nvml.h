// NVIDIA's management library, loaded on use. The declarations follow nvml.h.
#pragma once

#include "base/error.h"

enum {
    NVML_SUCCESS = 0,
    NVML_NOT_SUPPORTED = 3,
    NVML_NO_PERMISSION = 4,
    NVML_NOT_FOUND = 6,
    NVML_UUID_BYTES = 96
};

typedef void *NvmlDevice;

typedef struct {
    unsigned pid;
    unsigned long long time_us;
    unsigned compute, memory, encoder, decoder; // in percent
} NvmlProcessUse;

typedef struct {
    unsigned multiprocessors, shared_engines[5], slices, compute_slices;
    unsigned long long memory_mib;
} NvmlAttributes;

// A function that an older driver lacks gives NVML_NOT_SUPPORTED.
typedef struct {
    int (*count)(unsigned *count);
    int (*by_index)(unsigned index, NvmlDevice *device);
    int (*by_uuid)(const char *uuid, NvmlDevice *device);
    int (*uuid)(NvmlDevice device, char *uuid, unsigned size);
    int (*energy_mj)(NvmlDevice device, unsigned long long *energy);
    int (*power_mw)(NvmlDevice device, unsigned *power);
    int (*process_use)(NvmlDevice device, NvmlProcessUse *uses, unsigned *count, unsigned long long since_us);
    int (*card_of_slice)(NvmlDevice slice, NvmlDevice *card);
    int (*most_slices)(NvmlDevice card, unsigned *count);
    int (*attributes)(NvmlDevice slice, NvmlAttributes *attributes);
    int (*limit_mw)(NvmlDevice device, unsigned *limit);
    int (*limit_range_mw)(NvmlDevice device, unsigned *least, unsigned *most);
    int (*set_limit_mw)(NvmlDevice device, unsigned limit);
} Nvml;

// For the main thread. NULL if there is no library or no driver.
const Nvml *nvml_load(Error *error);
