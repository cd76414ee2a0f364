// Linear algebra: the LAPACK module, and what is built on it.
#pragma once

#include "base/error.h"
#include "modules/algebra.h"

const Algebra *algebra_load(Error *error);

double algebra_dot(size_t size, const double *left, const double *right);
// Adds a row's outer product with itself to a square matrix.
void algebra_add_outer(size_t size, const double *row, double *matrix);
// The x >= 0 that makes x'Gx - 2b'x least, for a positive definite G: non-negative least squares from its
// normal equations, by the active-set method of Lawson and Hanson.
void algebra_solve_non_negative(const Algebra *algebra, size_t size, const double *gram, const double *b,
                                double *x);
