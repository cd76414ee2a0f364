// Tasks, files, kinds and nodes are known by 32-bit indices.
#pragma once

#include <stdint.h>

#define NO_INDEX UINT32_MAX
