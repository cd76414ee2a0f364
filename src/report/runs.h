// The list of stored runs.
#pragma once

#include "base/text.h"
#include "record/store.h"

// A heading, and a line for each run.
void runs_to_table(const Summaries *runs, Text *text);
