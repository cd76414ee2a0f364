// The points of a measurement, kept among its run's facts as JSON.
#pragma once

#include "model/profile/points.h"
#include "record/record.h"
#include "record/store.h"

void record_points(Record *record, const Points *points);
// Appends the run's rows. Returns whether it has any.
bool stored_points(StoredRun *run, Points *points);
