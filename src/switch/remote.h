// What is asked of a node itself, through the switch's `shell`, which all of these need.
#pragma once

#include "switch/switch.h"

typedef struct {
    Identity identity;
    char objection[300]; // what keeps the node on, apart from jobs of the batch system; empty if nothing does
    double traffic_bytes; // over all its interfaces since it booted
    double uptime_s;
} Inspection;

// Fails if the node does not answer.
int remote_inspect(const Switch *power, Inspection *inspection, Error *error);
// Runs `halt`. It succeeds if the command began and did not say that it failed.
int remote_halt(const Switch *power, Error *error);
// Keeps every core busy for `seconds`, then calls `meanwhile`, and returns when the load has ended.
int remote_load(const Switch *power, double seconds, void (*meanwhile)(void *context), void *context,
                Error *error);
