// The kernel's samples of the next program that this thread starts and of all that it starts in turn, with
// word of their forks, execs and mappings.
#pragma once

#include <linux/perf_event.h>

#include "base/containers/heap.h"
#include "base/error.h"
#include "profiler/stacks.h"

// A zeroed Rings is closed.
typedef struct {
    VEC(struct Ring) list; // one for each CPU
    Heap order;
    VEC(uint64_t) copy; // of a record that wraps round its ring's end
} Rings;

typedef struct {
    const struct perf_event_header *header;
    int64_t time_us; // on the steady clock
    uint32_t ring;
} RingRecord;

typedef void RecordTaker(void *context, const RingRecord *record);

// Close them even if this fails.
int rings_open(Rings *rings, int64_t period_us, Error *error);
void rings_close(Rings *rings);
// Hands over the records up to that time, in order.
void rings_drain(Rings *rings, int64_t until_us, RecordTaker *take, void *context);
// Reads a PERF_RECORD_SAMPLE. Its copy is empty if it is of a 32-bit program.
StackCopy rings_sampled_stack(const RingRecord *record, uint32_t *pid);
