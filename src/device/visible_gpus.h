// Which of NVML's cards a job started from here may use, by CUDA_VISIBLE_DEVICES.
#pragma once

#include "base/containers/vec.h"
#include "device/nvml.h"

typedef struct {
    NvmlDevice device;
    char uuid[NVML_UUID_BYTES];
    double visible; // 1 or 0; for MIG, the share of the card's slices that are visible
} GpuCard;

typedef VEC(GpuCard) GpuCards;

// Every card, in NVML's order.
GpuCards gpu_cards(const Nvml *nvml);
