// One entry of `nodes`, read over its type.
#pragma once

#include "model/pool/cluster.h"

// Checks the keys and values of a type, which may be incomplete and need not be used.
int settings_check_type(const Yaml *type, Error *error);
// Fills in all but the name and the type's number. `type` may be NULL.
int settings_read_node(Arena *arena, const Yaml *entry, const Yaml *type, bool simulated, Node *node,
                       Error *error);
