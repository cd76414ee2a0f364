// NVIDIA GPUs through NVML, and whose work their energy went to.
#pragma once

#include "meter/machine/machine.h"

MeterFinder nvidia_find;
