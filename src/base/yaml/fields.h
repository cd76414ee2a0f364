// Typed values from a YAML map. Every refusal names the file and line.
#pragma once

#include <stdbool.h>

#include "base/units.h"
#include "base/yaml/yaml.h"

// An input error at `place`. Returns -1.
int fields_refuse(const Yaml *place, Error *error, const char *format, ...) PRINTF_LIKE(3, 4);
// Refuses anything but a map whose keys are all in `keys` (up to a NULL). `what` names it: "a node".
int fields_check_keys(const Yaml *map, const char *what, const char *const *keys, Error *error);

// Each of these takes a member from yaml_get(), and leaves `value` as it is if the member is NULL.
int field_quantity(const Yaml *member, Quantity quantity, double *value, Error *error);
int field_count(const Yaml *member, uint32_t *value, Error *error);
int field_bool(const Yaml *member, bool *value, Error *error);
int field_text(const Yaml *member, const char **value, Error *error);
// The place of the member's text in `choices` (up to a NULL), in any letter case.
int field_choice(const Yaml *member, const char *const *choices, uint32_t *value, Error *error);
