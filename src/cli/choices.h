// The options of every verb that runs the controller.
#pragma once

#include "cli/verb.h"
#include "service/choices.h"
#include "service/pool/fit.h"

extern const Option goal_options[], controller_options[], engine_options[];

int engine_from_arguments(EngineChoice *engine, const Arguments *arguments, Error *error);
// Reads the first two lists of options.
int choices_from_arguments(Choices *choices, const Arguments *arguments, Error *error);
