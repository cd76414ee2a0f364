// A run's cost and carbon: its power over time, times the site's rates at those times.
#pragma once

#include "model/energy/site.h"
#include "report/digest/digest.h"

// NAN for what is unknown.
typedef struct {
    double site_j; // with the site's overhead
    double co2_g, cost;
    int64_t start_unix_us;
} Footprint;

// Fails if a series does not cover the run.
int footprint_find(Footprint *footprint, const Digest *digest, const Site *site, Error *error);
// The grams or money of the same run, had it begun then. NAN if the rate is not known throughout.
double footprint_at(const Digest *digest, const Site *site, const Rate *rate, int64_t start_unix_us);
// The rate in one bin of the run's power.
double footprint_rate_in(const Curve *watts, uint32_t bin, const Rate *rate, int64_t start_unix_us);
