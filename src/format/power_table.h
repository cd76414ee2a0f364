// A table of watts at each load that was measured elsewhere: CSV with a column for each.
#pragma once

#include "model/calibration.h"

// Gives points in order of load, idle and full load among them. Rows of one load are averaged.
int calibration_table_read(const char *path, uint32_t cores, Calibration *calibration, Error *error);
