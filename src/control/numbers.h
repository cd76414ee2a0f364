// fmin and fmax are library calls, since they must handle NAN. A forecast cannot afford that.
#pragma once

static inline double least(double a, double b)
{
    return a < b ? a : b;
}

static inline double most(double a, double b)
{
    return a > b ? a : b;
}

static inline double clamp(double value, double low, double high)
{
    return least(most(value, low), high);
}

static inline double square(double value)
{
    return value * value;
}
