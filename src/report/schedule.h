// A schedule as CSV, with the columns event, node, task, start_s and end_s.
#pragma once

#include "base/error.h"
#include "model/cluster.h"
#include "model/schedule.h"
#include "model/workflow.h"

int schedule_write(const Schedule *schedule, const Workflow *workflow, const Cluster *cluster,
                   const char *path, Error *error);
