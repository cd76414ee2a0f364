// What `calibrate` found for one node. `node` has the new figures.
#pragma once

#include "base/json/json.h"
#include "base/text.h"
#include "model/energy/calibration.h"

Json *calibration_to_json(const Calibration *calibration, const Node *node);
void calibration_to_text(const Calibration *calibration, const Node *node, Text *text);
// "cpu on 2 cores at 1800 MHz"
void load_point_describe(const LoadPoint *point, Text *text);
