// The data behind the page's charts. web/data.d.ts describes each of these.
#pragma once

#include "report/report.h"

// The first few kinds get a colour each, and the others share the next number.
enum {
    COLOURED_KINDS = 8
};

// For each of the view's kinds, the number of its colour. Release it with free().
uint8_t *kind_colours(const Digest *digest);

Json *timeline_to_json(const Report *report);
Json *node_rows_to_json(const Digest *digest);
// Null for a run that has too many to draw one by one.
Json *spans_to_json(const Digest *digest);
// NULL with an error if the samples are damaged.
Json *channels_to_json(const Digest *digest, Error *error);
