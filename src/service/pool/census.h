// Joins what a batch system reports of its nodes with what the settings say of them.
#pragma once

#include "base/text.h"
#include "batch/batch.h"
#include "model/settings.h"

// A node that the settings list keeps its figures, with no more cores, GPUs or memory than the pool offers.
// The others are added, with assumed watts and one type for each kind of hardware. Returns how many those
// are.
uint32_t census_merge(Settings *settings, const BatchSurvey *survey);
// The nodes as one job finds them: a node with static slots is only as large as its largest. In `arena`.
Cluster census_job_view(const Cluster *cluster, const BatchSurvey *survey, Arena *arena);
// Where the watts come from, in the settings' arena.
const char *census_describe_watts(Settings *settings);
