// The checks of a workflow against this machine's files.
#pragma once

#include "base/text.h"
#include "model/workflow/workflow.h"

void check_writers(Workflow *workflow);
void check_inputs(Workflow *workflow);
void check_programs(Workflow *workflow);

// Whether the task, or its PRE script, may find a file that is not there yet: one that a parent names.
bool check_may_be_made(const Workflow *workflow, uint32_t task, const char *path);
// A path of the task's, from the root. Valid until `path` changes.
const char *check_full_path(Text *path, const Workflow *workflow, uint32_t task, const char *name);
