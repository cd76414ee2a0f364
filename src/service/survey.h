// Reads every node's meters for a while.
#pragma once

#include "model/settings.h"
#include "model/survey.h"

// The survey lives in the settings' arena, but for its components, which the caller releases in either case.
int survey_take(Settings *settings, double seconds, Survey *survey, Error *error);
