// Fits a polynomial to points, and tests it on points that it has not seen. docs/reference/fitting.md gives
// the method.
#pragma once

#include "base/error.h"
#include "model/profile/polynomial.h"

// The fit must have its names and points, which are put in order. A `degree` of 0 is chosen by
// cross-validation. Points that cannot bear the fit are an input error that says why.
int fit_solve(Fit *fit, size_t degree, uint64_t seed, Error *error);
