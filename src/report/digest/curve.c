#include "report/digest/curve.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/microseconds.h"

// Sums of rises and falls leave this much of their size where they should cancel.
#define ROUNDING 1e-9

Curve curve_create(uint32_t bins, int64_t length_us)
{
    return (Curve){bins, length_us > 0 ? length_us : 1, NEW(double, bins + 2)};
}

double curve_place(const Curve *curve, int64_t time_us)
{
    if (time_us <= 0 || time_us >= curve->length_us)
        return time_us <= 0 ? 0 : curve->bins;
    return (double)time_us / (double)curve->length_us * curve->bins;
}

// The bin that the rise falls in gets the share of it that comes after.
static void add_rise(Curve *curve, int64_t time_us, double rise)
{
    double place = curve_place(curve, time_us);
    uint32_t bin = (uint32_t)place;
    curve->values[bin] += rise * (1 - (place - bin));
    curve->values[bin + 1] += rise * (place - bin);
}

void curve_add(Curve *curve, int64_t start_us, int64_t end_us, double level)
{
    if (end_us <= start_us || !isfinite(level))
        return;
    add_rise(curve, start_us, level);
    add_rise(curve, end_us, -level);
}

void curve_finish(Curve *curve)
{
    double level = 0, highest = 0;
    for (uint32_t i = 0; i < curve->bins; i++) {
        level += curve->values[i];
        highest = fmax(highest, fabs(level));
        curve->values[i] = fabs(level) > highest * ROUNDING ? level : 0;
    }
}

double curve_area(const Curve *curve)
{
    double sum = 0;
    for (uint32_t i = 0; i < curve->bins; i++)
        sum += curve->values[i];
    return sum * us_to_seconds(curve->length_us) / curve->bins;
}

void curve_free(Curve *curve)
{
    free(curve->values);
}
