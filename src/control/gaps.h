// Learns how long a node tends to stay unwanted, and from that how long it should idle before it sleeps.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    GAPS_KEPT = 24
};

// The latest gaps. A zeroed one has none.
typedef struct {
    float seconds[GAPS_KEPT];
    uint32_t count; // ever added
} Gaps;

void gaps_add(Gaps *gaps, double seconds);
bool gaps_are_telling(const Gaps *gaps);
// The idle time that would have cost least over those gaps, where a halt and a boot take the energy of
// `cycle_s` of idling. With few gaps it waits until idling has cost as much as they would.
double gaps_patience_s(const Gaps *gaps, double cycle_s);
