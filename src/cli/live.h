// What the verbs share that run a workflow for real: their options, and showing the run.
#pragma once

#include "cli/choices.h"
#include "service/run/run.h"

extern const Option live_options[];

// Completes the request from the common options, and carries it out. Returns as a verb does.
int live_perform(const Arguments *arguments, RunRequest *request, Error *error);
