// The controller that the user asked for, when it is only to advise. It sees all that happens and its
// decisions are recorded, while another that changes nothing hands out the tasks.
#pragma once

#include "control/controller.h"
#include "service/resume/aside.h"

// A zeroed Adviser may be closed.
typedef struct {
    Controller *controller; // NULL if the run takes no advice
    const Cluster *cluster;
    int64_t next_step_us;
    bool *is_told_off; // for each node: it was advised off, and has had no task since
    Observations seen; // in its last step
} Adviser;

// That of the controller that changes nothing.
extern const Goal adviser_plain_goal;

// Turns `setup` into that of the controller that changes nothing.
int adviser_open(Adviser *adviser, ControllerSetup *setup, Error *error);
void adviser_close(Adviser *adviser);
// Tells the user what it would do to nodes. The result lasts until the next step.
const Decisions *adviser_step(Adviser *adviser, int64_t now_us, const Observations *seen, const Aside *aside);
