// The options of every verb that runs the controller.
#pragma once

#include "base/units.h"
#include "cli/verb.h"
#include "service/choices.h"
#include "service/pool/fit.h"

extern const Option goal_options[], controller_options[], engine_options[];

int engine_from_arguments(EngineChoice *engine, const Arguments *arguments, Error *error);
// Reads the first two lists of options.
int choices_from_arguments(Choices *choices, const Arguments *arguments, Error *error);
// Leaves `value` as it is if the option was not given.
int arguments_quantity(const Arguments *arguments, const char *name, Quantity quantity, double *value,
                       Error *error);
// The same, for a quantity that cannot be 0.
int arguments_positive(const Arguments *arguments, const char *name, Quantity quantity, double *value,
                       Error *error);
