// What the user chooses about the controller, whichever engine it runs on.
#pragma once

#include "control/controller.h"
#include "model/settings.h"
#include "model/workflow/arrival.h"

typedef struct {
    const char *cluster_path; // NULL to look in the usual places
    const char *policy;       // NULL for the default
    Goal goal;
    uint64_t seed;
    double idle_timeout_s;
    uint32_t ignored; // as in ControllerSetup
} Choices;

// Borrows the settings' cluster. A chosen aim, such as a deadline, replaces the settings' aims, while their
// power cap and limit on nodes hold unless chosen anew.
ControllerSetup choices_to_setup(const Choices *choices, const Settings *settings, EngineTraits traits);
// Readies the setup for workflows with goals of their own.
void setup_for_several(ControllerSetup *setup, const Tenants *tenants);
// The goal of one of them.
Goal goal_of_arrival(const Arrival *arrival, const ControllerSetup *setup);
