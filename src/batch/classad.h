// HTCondor's ClassAds: putting text into them, and reading the tables that its tools print of them.
#pragma once

#include <stdbool.h>

#include "base/text.h"

enum {
    KEEP_CLAIM_S = 30 // wattflow's jobs keep a slot this long for the next, which then needs no negotiation
};

// What `steer` sets on a job that waits: where it may run, and until when that holds. `serve` reads them too.
#define GATE_NODE "WattflowNode"
#define GATE_UNTIL "WattflowUntil"
#define GATE_GRACE_S 5 // a new job waits this long to be steered

// Appends a string literal that stays text, whatever it holds.
void classad_add_string(Text *text, const char *string);
// Cuts the next line of `-autoformat:t` output into its `count` fields, in place. Other lines are passed
// over. An undefined value is "". False at the end.
bool classad_next_row(char **rest, const char **fields, size_t count);
// The value of a setting as the tools here see it, in `value`; "" if it has none.
const char *classad_setting(const char *name, Text *value);
