// A quantity over a run's time, as its mean in each of equal bins. Adding a stretch costs O(1).
#pragma once

#include <stdint.h>

typedef struct {
    uint32_t bins;
    int64_t length_us;
    double *values; // the changes from bin to bin, until curve_finish() makes them the means
} Curve;

Curve curve_create(uint32_t bins, int64_t length_us);
// What lies outside the run is left out.
void curve_add(Curve *curve, int64_t start_us, int64_t end_us, double level);
void curve_finish(Curve *curve);
// Of a finished curve, in its unit times seconds.
double curve_area(const Curve *curve);
// Where that time lies, in bins.
double curve_place(const Curve *curve, int64_t time_us);
void curve_free(Curve *curve);
