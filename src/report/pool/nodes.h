// The nodes in order of merit, and how those of one type differ. `survey` may be NULL, and so may `statuses`,
// which need a survey.
#pragma once

#include "base/json/json.h"
#include "base/text.h"
#include "model/energy/survey.h"

Json *nodes_to_json(const Cluster *cluster, const Survey *survey, const NodeStatus *statuses);
void nodes_to_text(const Cluster *cluster, const Survey *survey, const NodeStatus *statuses, Text *text);
