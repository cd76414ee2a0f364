// Undoes the writes of attempts that were cut short and declare no outputs, as far as they can be told from
// everyone else's. docs/reference/running.md says what holds.
#pragma once

#include "service/resume/aside.h"

// Call it before any of the flow's tasks runs. No earlier attempt has run since `quiet_unix_us`, but
// for those of adopted checkpoints, whose files are left alone.
int undeclared_undo(Aside *aside, const Flow *flow, Checkpoints *log, int64_t quiet_unix_us, Error *error);
