// Settings of this machine that trade speed for power. Each change goes through a journal.
#pragma once

#include "base/yaml/yaml.h"
#include "device/changes.h"

#define LEVER_JOURNAL "levers"

typedef struct {
    const char *label; // "1800 MHz", "powersave", "120 W"
    double number;     // kHz or watts; 0 where the label is the value
} Position;

typedef VEC(Position) Positions;

typedef struct {
    const char *name; // as the settings and --tune spell it
    const char *title;
    // Positions worth trying, the fastest first. It fails if the lever is not there or may not be moved, with
    // the kind ERROR_INPUT if the user can do something about it.
    int (*list)(Arena *arena, Positions *positions, Error *error);
    int (*set)(Changes *changes, const Position *position, Error *error);
} Lever;

extern const Lever governor_lever, frequency_lever, cpu_power_lever, gpu_power_lever;
extern const Lever *const levers[]; // up to a NULL

// `allowed` is the `levers` of the settings, and may be NULL. Returns 1, 0, or -1 if it is malformed.
int lever_is_allowed(const Lever *lever, const Yaml *allowed, Error *error);
// The lever of that name, if the settings allow it.
const Lever *lever_choose(const char *name, const Yaml *allowed, Error *error);
Undo lever_undo;
