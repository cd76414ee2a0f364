// What each of a pool's nodes is doing now. Nodes with a switch are asked directly, since a batch system
// lists a dead node for minutes.
#pragma once

#include "batch/batch.h"
#include "model/energy/survey.h"
#include "model/settings.h"

enum {
    NODES_ASKED_AT_ONCE = 16
};

// Adds the pool's nodes to the settings, and reads their meters for `seconds`, as survey_take() does.
// `statuses` has one for each node, in the settings' arena.
int roll_call(const BatchSystem *system, const BatchSurvey *pool, Settings *settings, double seconds,
              Survey *survey, NodeStatus **statuses, Error *error);
