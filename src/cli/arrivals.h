// The workflows that `run` and `simulate` are given, and when they start.
#pragma once

#include "cli/verb.h"
#include "model/workflow/arrival.h"
#include "service/run/deferral.h"

extern const Option arrival_options[];

// Leaves the list empty if one workflow is named, which is then the first operand. Release it in either case.
int arrivals_from_arguments(Arrivals *arrivals, const Arguments *arguments, Error *error);
// Reads --minimise and the rates into a zeroed aim, if it is given. Release its site in either case.
int aim_from_arguments(Aim *aim, const Arguments *arguments, Error *error);
