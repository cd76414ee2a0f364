// Times the types of node whose speed is not known, with tasks that can afford to be slow.
#pragma once

#include "control/paths.h"

// Sends a task to each such type, where being wrong about it would cost little.
void send_probes(Knowledge *knowledge, const Shape *shape);
// Whether a node of such a type has just come up or fallen idle.
bool scout_is_up(const Knowledge *knowledge);
