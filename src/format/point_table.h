// A table of points to fit, with a heading over each column.
#pragma once

#include "base/error.h"
#include "model/profile/points.h"

enum {
    MOST_TABLE_POINTS = 100000
};

// Appends its rows. Numbers stay in the units that they were written in.
int point_table_read(const char *path, Points *points, Error *error);
