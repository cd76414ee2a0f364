// Reads every node's meters for a while.
#pragma once

#include "model/energy/survey.h"
#include "model/settings.h"

// The survey lives in the settings' arena, but for its components, which the caller releases in either case.
// Only a node that `statuses` (may be NULL) has as off is believed to draw nothing.
int survey_take(Settings *settings, double seconds, const NodeStatus *statuses, Survey *survey, Error *error);
