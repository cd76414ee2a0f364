// The workflows that `run` and `simulate` are given, and when they start.
#pragma once

#include "cli/verb.h"
#include "model/arrival.h"
#include "service/deferral.h"

extern const Option arrival_options[];

// Leaves the list empty if one workflow is named, which is then the first operand. Release it in either case.
int arrivals_from_arguments(Arrivals *arrivals, const Arguments *arguments, Error *error);
// Reads --minimise and the rates. Returns 1 if it is given, and then the site is the caller's to release.
int minimise_from_arguments(Deferral *deferral, Site *site, const Arguments *arguments, Error *error);
