// Which tasks a resume need not run.
#pragma once

#include "service/resume/flow.h"

// Appends them parents first, without joins. A task is skipped only if its success is recorded, its command
// and inputs are unchanged, no parent runs or has run since, and its outputs are there or no longer needed.
// `is_done` says for each task whether it counts as done whatever its checkpoint says.
void skips_find(Flow *flow, const Checkpoints *log, const bool *is_done, Indices *skipped);
