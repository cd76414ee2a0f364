// The least-squares model behind an attribution: over each of the meter's steps,
//     joules = base watts * seconds + the sum over activities of their extra watts * their seconds.
#pragma once

#include "numeric/attribution.h"

enum {
    COLUMN_BASE,
    COLUMN_OTHERS, // processes
    COLUMN_REST,   // all the subjects that are too small for a column of their own
    MOST_COLUMNS = 48,
};

typedef struct {
    const Algebra *algebra;
    const Scene *scene;
    Steps rows;
    size_t first_row, end_row; // those that are fitted: they lie inside the timeline at every lag
    double *weights;           // for each row; NULL while they are all 1
    uint8_t *columns;          // for each activity
    size_t size;
    bool has_others;
    double mean_watts, mean_threads;
    double edge_s; // the usual error in the time of a row's end
} Regression;

typedef struct {
    double lag_s;
    double watts[MOST_COLUMNS];
    double misfit;      // the sum of squared residuals
    double persistence; // their correlation from one row to the next
    double gram[MOST_COLUMNS * MOST_COLUMNS], blur[MOST_COLUMNS * MOST_COLUMNS];
} Solution;

// What the data say of each direction in the space of watts.
typedef struct {
    double directions[MOST_COLUMNS * MOST_COLUMNS], variances[MOST_COLUMNS];
    double scales[MOST_COLUMNS], bias[MOST_COLUMNS];
    double freedom; // independent rows beyond those that the fit used up
} Certainty;

// Goes through the slices that overlap a span of time. Spans come in order, and a zeroed Walk starts.
typedef struct {
    size_t first, next;
    double part; // of the slice, that lies in the span
    const Slice *slice;
    const Presence *presences, *end;
} Walk;
bool walk_next(Walk *walk, const Timeline *timeline, double start_s, double end_s);

// The regression takes the rows.
Regression regression_create(const Algebra *algebra, const Scene *scene, Steps rows);
void regression_free(Regression *regression);
void regression_choose_rows(Regression *regression, double least_lag_s, double most_lag_s);
void regression_solve(const Regression *regression, double lag_s, Solution *solution);
// From now on, a row counts for less the more that sampling has blurred it, at this solution's watts.
void regression_discount_blurred_rows(Regression *regression, const Solution *solution);
void regression_weigh(const Regression *regression, const Solution *solution, Certainty *certainty);
// Half of the 95% interval of the sum of the watts, each times its `seconds`.
double regression_margin(const Regression *regression, const Certainty *certainty, const double *seconds);
