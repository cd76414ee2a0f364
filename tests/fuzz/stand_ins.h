// The linker puts these between wattflow and the world, so that the fuzzer's bytes are what it hears from
// helper programs, HTTP servers, serial ports and the files of /sys and /proc. Nothing is started, sent or
// written.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Form feeds part the bytes into replies, each used once. After the last, every question fails.
void replies_begin(const uint8_t *data, size_t size);
// Valid until the next; NULL after the last.
const char *replies_next(void);

enum {
    STAND_IN_RING_BYTES = 512 * 1024
};

// What the next perf event is to be: a descriptor, which it takes. Later ones fail.
void stand_in_perf_event(int fd);
