// What a record needs, beside its workflows and steps, for its controller to be built again.
#pragma once

#include "control/controller.h"
#include "model/settings.h"
#include "record/record.h"
#include "record/store.h"

// Call it once, after record_create(). Then give the record each workflow and step that the controller gets.
void recording_keep_setup(Record *record, const ControllerSetup *setup, const Settings *settings);
// The reverse. The setup borrows from the run and from the settings, which are the caller's to destroy.
Settings *recording_load_setup(StoredRun *run, ControllerSetup *setup, Error *error);
