// This machine as the one node of a local run.
#pragma once

#include "model/settings.h"
#include "model/workflow/workflow.h"

// Leaves in the settings only this machine's node, within the limits that this process has, or with `jobs`
// cores if that is more. Returns where its watts come from, in the settings' arena.
const char *here_choose_node(Settings *settings, uint32_t jobs);
// Then narrows it to `jobs` cores, and fits the tasks to it.
void here_narrow(Settings *settings, Workflow *workflow, uint32_t jobs);
// A task that wants more cores has them all to itself. One of several jobs gets room for as many as fit.
void here_fit_tasks(const Node *node, Workflow *workflow);
