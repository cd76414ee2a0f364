// The summary that closes `run`, `simulate` and `measure`. Each may add keys or lines of its own.
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "model/summary.h"

Json *summary_to_json(const Summary *summary);
// Appends a few lines.
void summary_to_text(const Summary *summary, Text *text);
