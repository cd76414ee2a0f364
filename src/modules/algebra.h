// Dense linear algebra, from LAPACK. Matrices are stored row by row. Each function returns whether it
// succeeded.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ALGEBRA_ABI = 1
};

typedef struct {
    uint32_t abi;
    // Solves a symmetric, positive definite system. It destroys the matrix, and `vector` becomes the answer.
    bool (*solve)(size_t size, double *matrix, double *vector);
    // A symmetric matrix becomes its eigenvectors, one to a row, with their values in ascending order.
    bool (*eigen)(size_t size, double *matrix, double *values);
    // Least squares for rows >= columns. It destroys the matrix, and `vector` then starts with the answer.
    // Directions that are weaker than `tolerance` times the strongest do not count towards the rank.
    bool (*least_squares)(size_t rows, size_t columns, double *matrix, double *vector, double tolerance,
                          size_t *rank);
} Algebra;
