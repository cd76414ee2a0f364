// Analyse: reports what is out of the ordinary in tasks and nodes, and corrects the knowledge for it.
// What needs a forecast, such as a goal at risk, is found by the policy that makes one.
#pragma once

#include "control/knowledge.h"

void analyse_tasks(Knowledge *knowledge);
void analyse_nodes(Knowledge *knowledge);
// After Plan: asks for a step at the time when a node that is booting would be late.
void analyse_await_boots(Knowledge *knowledge);
