// One line on how a live run stands.
#pragma once

#include "base/text.h"
#include "model/summary.h"

typedef struct {
    const Summary *summary;
    uint32_t running;
    double watts;
    double left_s; // NAN if there is no forecast
} Progress;

// Appends it, without a line end.
void progress_to_text(const Progress *progress, Text *text);
