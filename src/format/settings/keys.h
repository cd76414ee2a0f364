// The keys that hold one number, shared by the reader and the writer of settings.
#pragma once

#include <stddef.h>

#include "base/yaml/fields.h"

typedef struct {
    const char *key; // NULL ends a list
    Quantity quantity;
    size_t offset; // of a double
} NumberKey;

extern const NumberKey node_number_keys[], goal_number_keys[], cluster_number_keys[];

// Refuses a key of `map` that is in neither list.
int number_keys_check(const Yaml *map, const char *what, const NumberKey *numbers, const char *const *others,
                      Error *error);
// Sets the fields of `target` whose keys `map` has.
int number_keys_read(const Yaml *map, const NumberKey *numbers, void *target, Error *error);
