// The standard normal distribution, accurate far into its upper tail.
#pragma once

#include <stdint.h>

typedef struct {
    double mean, variance;
} Normal;

// What two independent estimates of one value say together.
static inline Normal normal_combine(Normal a, Normal b)
{
    double trust = a.variance / (a.variance + b.variance);
    return (Normal){a.mean + trust * (b.mean - a.mean), trust * b.variance};
}

// The log of the share above z.
double normal_log_above(double z);
// The density at z over the share above it.
double normal_hazard(double z);
double normal_quantile(double share);
// The same among the values above `floor`.
double normal_quantile_above(double floor, double share);
// The share for draw `index` of `count`. For one `key` the draws fall in separate, equal strata, in an order
// of its own.
double stratified_share(uint64_t key, uint32_t index, uint32_t count);
