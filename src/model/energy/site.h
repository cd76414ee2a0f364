// What a kilowatt-hour costs where the work runs, in money and in carbon.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/containers/vec.h"

// In grams of CO2 a kWh: the world's average, for a site that states none.
#define ASSUMED_CARBON_INTENSITY 475.0
#define JOULES_A_KWH 3.6e6

typedef struct {
    int64_t unix_us;
    double value;  // holds until the next point; NAN for a gap, and for the last point
    double area;   // value times seconds, up to this point
    uint32_t gaps; // before this point
} RatePoint;

// An amount for each kWh, fixed or changing over time.
typedef struct {
    double fixed;          // NAN if it is a series, or not stated
    VEC(RatePoint) points; // ascending in time
    char *file;            // that the points came from
} Rate;

typedef struct {
    Rate carbon, price; // grams and money
    bool carbon_assumed;
    char *currency;        // may be NULL
    double pue;            // the site's energy over that of its computers
    int64_t start_unix_us; // when to take the run as having begun; 0 for its own date
} Site;

// Points come in order of time.
void rate_add_point(Rate *rate, int64_t unix_us, double value);
// The mean over that stretch, which is not empty; NAN unless all of it is known.
double rate_mean(const Rate *rate, int64_t from_unix_us, int64_t to_unix_us);
void site_free(Site *site);
