// The clauses that wattflow adds to a job's requirements. Each lapses by itself, so no job waits for ever on
// a wattflow that has died.
#pragma once

#include "batch/classad.h"

enum {
    GATE_LEASE_S = 30, // one that is told to wait does so this long, unless told again
    GATE_PIN_S = 120,  // longer than the negotiator takes at worst
};

// For a job whose node is known when it is submitted.
void gate_add_pin(Text *requirements, const char *node);
// For a job that is told later, through GATE_NODE and GATE_UNTIL. Until then it runs nowhere.
void gate_add(Text *requirements);
// A time that far ahead. It is rounded up, since HTCondor matches jobs that differ one by one.
long long gate_deadline(int seconds);
