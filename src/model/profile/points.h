// A table to fit models to: a row for each run, with its parameters and what it cost.
#pragma once

#include <stdbool.h>

#include "base/containers/names.h"

typedef struct {
    const char *text; // of a parameter or a file's cell; otherwise NULL
    double number;    // NAN if it is missing, or has not been read from the text
} PointValue;

typedef VEC(PointValue) PointRow;

// A zeroed Points is empty.
typedef struct {
    Names columns;
    Names parameters; // the columns that were swept
    VEC(PointRow) rows;
    Arena arena;
} Points;

void points_add_row(Points *points);
// In the last row. It copies the text.
void points_set(Points *points, const char *column, PointValue value);
PointValue points_get(const Points *points, size_t row, uint32_t column);
void points_free(Points *points);

// 1 in the rows whose energy a meter saw, and 0 where some of it was modelled.
#define MEASURED_COLUMN "measured"
