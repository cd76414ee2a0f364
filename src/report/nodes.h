// The nodes in order of merit, and how those of one type differ. `survey` may be NULL.
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "model/survey.h"

Json *nodes_to_json(const Cluster *cluster, const Survey *survey);
void nodes_to_text(const Cluster *cluster, const Survey *survey, Text *text);
