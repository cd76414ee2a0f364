// The summary that closes `run`, `simulate` and `measure`. Each may add keys or lines of its own.
#pragma once

#include "base/json/json.h"
#include "base/text.h"
#include "model/summary.h"

Json *summary_to_json(const Summary *summary);
Json *account_parts_to_json(const Account *energy);
// Appends a few lines.
void summary_to_text(const Summary *summary, Text *text);
// Follows them for a run that succeeded but missed its goal.
void miss_to_text(const Summary *summary, Allowance allowed, bool broke_cap, Text *text);

#define NEXT_IS_THE_REPORT "Next    'wattflow report' shows where the energy went, and what would save\n"

// As shares of the baseline's. The saving is net of the boots that put the nodes back.
double summary_saving(const Summary *summary, double baseline_j);
double summary_slowdown(const Summary *summary, double baseline_s);
Json *saving_to_json(const Summary *summary, const char *baseline, double seconds, double joules);
// Appends a line on how the run compares with a simulated baseline, unless it is the same.
void saving_to_text(const Summary *summary, const char *baseline, double seconds, double joules, Text *text);
