#include "modules/algebra.h"

#include <lapacke.h>
#include <stdlib.h>

// A symmetric matrix reads the same column by column, which spares LAPACKE a transposed copy.
static bool solve(size_t size, double *matrix, double *vector)
{
    lapack_int n = (lapack_int)size;
    return LAPACKE_dposv(LAPACK_COL_MAJOR, 'L', n, 1, matrix, n, vector, n) == 0;
}

static bool eigen(size_t size, double *matrix, double *values)
{
    return LAPACKE_dsyev(LAPACK_COL_MAJOR, 'V', 'L', (lapack_int)size, matrix, (lapack_int)size, values) == 0;
}

static bool least_squares(size_t rows, size_t columns, double *matrix, double *vector, double tolerance,
                          size_t *rank)
{
    lapack_int found = 0, n = (lapack_int)columns;
    double *singular = malloc(columns * sizeof *singular);
    bool solved = singular && LAPACKE_dgelss(LAPACK_ROW_MAJOR, (lapack_int)rows, n, 1, matrix, n, vector, 1,
                                             singular, tolerance, &found) == 0;
    free(singular);
    *rank = (size_t)found;
    return solved;
}

const Algebra wattflow_algebra = {ALGEBRA_ABI, solve, eigen, least_squares};
