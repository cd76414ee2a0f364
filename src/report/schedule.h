// A schedule as CSV, with the columns event, node, task, start_s and end_s.
#pragma once

#include <stdio.h>

#include "model/loop/schedule.h"
#include "model/pool/cluster.h"
#include "model/workflow/workflow.h"

// Among several workflows, a task's name follows its workflow's number, from 1, and a colon.
void schedule_write(const Schedule *schedule, const Workflow *const *workflows, size_t count,
                    const Cluster *cluster, FILE *file);
