// Ends a live run from outside, as Ctrl-C would.
#pragma once

#include "record/store.h"

// `name` is as for stored_open(), or NULL for the only live run. It waits until the run has tidied up, and
// gives its last totals, whose texts live in `arena`.
int stop_run(const char *name, Arena *arena, Summary *summary, Error *error);
