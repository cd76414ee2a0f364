// What the task wrapper brought back from a node.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "model/energy/trial.h"

// The wrapper does not split the energy, so the trial has only its total. Release it with trial_free().
int wrapper_report_parse(const char *bytes, size_t length, Arena *arena, Trial *trial, Error *error);
