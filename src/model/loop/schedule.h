// What each node did, and when.
#pragma once

#include <stdint.h>

#include "base/containers/vec.h"

typedef enum {
    SPAN_ATTEMPT, // `code` is its Outcome
    SPAN_STATE,   // `code` is NODE_HALTING, NODE_BOOTING or NODE_ABSENT
    SPAN_STEP,    // `code` is a frequency step other than the fastest
} SpanKind;

// A stretch of time that a node spent on one thing.
typedef struct {
    int64_t start_us, end_us;
    uint32_t node, workflow, task;
    uint16_t kind, code;
} Span;

typedef VEC(Span) Schedule;
