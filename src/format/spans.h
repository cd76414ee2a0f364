// A table of named spans of time: a start, an end or a duration, a name, and perhaps a thread.
#pragma once

#include "base/containers/names.h"
#include "base/error.h"

typedef struct {
    int64_t start_us, end_us;
    uint32_t name, lane; // numbers in `names`; the lane is the thread, or NO_INDEX
} TimedSpan;

typedef struct {
    VEC(TimedSpan) list; // at least one; by start, and the longer first
    Names names;
} SpanList;

// Release the list even if this fails.
int spans_read(SpanList *spans, const char *path, Error *error);
void spans_free(SpanList *spans);
