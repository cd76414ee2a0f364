#include "numeric/algebra.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/system/module.h"

const Algebra *algebra_load(Error *error)
{
    return module_load("algebra", ALGEBRA_ABI, "liblapacke", "liblapacke-dev", error);
}

double algebra_dot(size_t size, const double *left, const double *right)
{
    double sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += left[i] * right[i];
    return sum;
}

void algebra_add_outer(size_t size, const double *row, double *matrix)
{
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; row[i] != 0 && j < size; j++)
            matrix[i * size + j] += row[i] * row[j];
}

typedef struct {
    size_t size;
    const double *gram, *b;
    bool *is_free; // the others are held at 0
    double *matrix, *trial;
} ActiveSet;

static bool solve_free(const Algebra *algebra, ActiveSet *set)
{
    size_t size = set->size;
    for (size_t i = 0; i < size; i++) {
        for (size_t j = 0; j < size; j++)
            set->matrix[i * size + j] = set->is_free[i] && set->is_free[j] ? set->gram[i * size + j] : i == j;
        set->trial[i] = set->is_free[i] ? set->b[i] : 0;
    }
    return algebra->solve(size, set->matrix, set->trial);
}

// Moves x towards the trial until one of its parts reaches 0. Returns whether it got all the way.
static bool advance(ActiveSet *set, double *x)
{
    double step = 1;
    size_t blocking = set->size;
    for (size_t i = 0; i < set->size; i++)
        if (set->trial[i] < 0 && x[i] / (x[i] - set->trial[i]) < step) {
            step = x[i] / (x[i] - set->trial[i]);
            blocking = i;
        }
    for (size_t i = 0; i < set->size; i++)
        x[i] = i == blocking ? 0 : fmax(0, x[i] + step * (set->trial[i] - x[i]));
    if (blocking < set->size)
        set->is_free[blocking] = false;
    return blocking == set->size;
}

static bool free_steepest(ActiveSet *set, const double *x)
{
    size_t steepest = set->size;
    double most = 0;
    for (size_t i = 0; i < set->size; i++) {
        double slope = set->b[i] - algebra_dot(set->size, &set->gram[i * set->size], x);
        if (!set->is_free[i] && slope > fmax(most, 1e-12 * fabs(set->b[i]))) {
            most = slope;
            steepest = i;
        }
    }
    if (steepest < set->size)
        set->is_free[steepest] = true;
    return steepest < set->size;
}

// It starts with every part free, since most end up so.
void algebra_solve_non_negative(const Algebra *algebra, size_t size, const double *gram, const double *b,
                                double *x)
{
    ActiveSet set = {size, gram, b, NEW(bool, size), NEW(double, (size * size)), NEW(double, size)};
    memset(set.is_free, true, size);
    memset(x, 0, size * sizeof *x);
    for (size_t round = 0; round < 10 * size && solve_free(algebra, &set); round++)
        if (advance(&set, x) && !free_steepest(&set, x))
            break;
    free(set.is_free);
    free(set.matrix);
    free(set.trial);
}
