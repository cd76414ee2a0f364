// A stored run with everything that its controller was given.
#pragma once

#include "control/controller.h"
#include "model/settings.h"
#include "record/store.h"

typedef struct {
    StoredRun *run;
    Settings *settings; // NULL, like all of `setup`, if the run had no controller
    ControllerSetup setup;
    VEC(StoredWorkflow) workflows;
} Replay;

typedef struct {
    uint64_t steps, findings, actions; // that came out the same
    bool differs;
    int64_t time_us; // of the first step that did not
} Verification;

// Close it even if this fails.
int replay_open(Replay *replay, const char *name, Error *error);
void replay_close(Replay *replay);
// Builds the controller again, gives it the recorded observations, and compares its decisions bit for bit.
int replay_verify(const Replay *replay, Verification *result, Error *error);
