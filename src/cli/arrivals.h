// The workflows that `run` and `simulate` are given.
#pragma once

#include "cli/verb.h"
#include "model/arrival.h"

extern const Option arrival_options[];

// Leaves the list empty if one workflow is named, which is then the first operand. Release it in either case.
int arrivals_from_arguments(Arrivals *arrivals, const Arguments *arguments, Error *error);
