// Where a figure for energy comes from, in words. The texts live in `arena`.
#pragma once

#include "model/energy/components.h"
#include "model/settings.h"

// "from the default of ..." or "from the watts of NODE in FILE".
const char *note_on_model(const Settings *settings, const Node *node, Arena *arena);
// "by rapl (package and dram)", with the model's note for whatever no meter saw.
const char *note_on_energy(const ComponentTotals *components, const char *model_note, Arena *arena);
