// The parts of fuzz_devices.c that hear from the kernel, or from a profiled program.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef void Reader(const uint8_t *data, size_t size);
Reader read_sysfs, read_proc, read_perf_records, read_cells;
