// Turns the goals of several workflows into a time by which each is due, and a budget. The earlier arrival
// keeps its time, so none starves, and one that cannot be on time does not make the others late too.
#pragma once

#include "control/plan/outlook.h"

// Sets each flow's `due_s` and `due_before_last_s`, and the outlook's stakes. The nodes have been surveyed.
void dues_settle(Outlook *outlook, Knowledge *knowledge);
