// Records all that it takes to replay a controller, and replays it.
#pragma once

#include "control/controller.h"
#include "model/settings.h"
#include "record/record.h"

// Call it once, after record_create(). Then give the record each workflow and step that the controller gets.
void recording_keep_setup(Record *record, const ControllerSetup *setup, const Settings *settings);
