// Puts back the nodes that a dead wattflow left changed, from its journal alone.
#pragma once

#include "device/changes.h"

// Whether a journal of that name is one of nodes.
bool recovery_is_for(const char *name);
// Those of this host and state folder that have notes, whether or not their owners live.
void recovery_find(Arena *arena, JournalNames *names);
// Appends the nodes that are back to `undone`, even if it fails. If the owner lives, it fails; but a guardian
// waits for the owner's end, and then for its successor.
int recovery_run(const char *name, bool is_guardian, Arena *arena, ChangeList *undone, Error *error);
