#include "numeric/fitting.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "numeric/algebra.h"

#define INPUT_TOLERANCE 1e-4 // inputs that differ by less are the same but for rounding
#define TERM_TOLERANCE 1e-8
#define CLEARLY_BETTER 0.9 // of the error, before a higher degree is taken

enum {
    FOLDS = 5,
    LEAST_HELD_OUT = 2,
    MOST_SHUFFLES = 20,
    NO_FOLD = -1,
    HELD_OUT = FOLDS,
};

// Repeats of a run form one group, which is never split: a repeat would be no test.
typedef struct {
    Fit *fit;
    const Algebra *algebra;
    size_t *groups, group_count; // for each point
    int *folds;                  // for each group: one of the training folds, or HELD_OUT
    size_t highest_powers[MOST_INPUTS];
} Problem;

static int by_inputs(const void *left, const void *right)
{
    const FitPoint *a = left, *b = right;
    for (size_t i = 0; i < MOST_INPUTS; i++)
        if (a->inputs[i] != b->inputs[i])
            return a->inputs[i] < b->inputs[i] ? -1 : 1;
    return 0;
}

static void find_groups(Problem *problem)
{
    Fit *fit = problem->fit;
    qsort(fit->points, fit->count, sizeof *fit->points, by_inputs);
    for (size_t i = 0; i < fit->count; i++) {
        problem->group_count += i == 0 || by_inputs(&fit->points[i - 1], &fit->points[i]) != 0;
        problem->groups[i] = problem->group_count - 1;
    }
}

// An input with N values bears powers up to N - 1.
static void survey_input(Problem *problem, size_t input)
{
    Fit *fit = problem->fit;
    double seen[MOST_DEGREE + 1], low = INFINITY, high = -INFINITY;
    size_t count = 0;
    for (size_t i = 0; i < fit->count; i++) {
        double value = fit->points[i].inputs[input];
        size_t at = 0;
        while (at < count && seen[at] != value)
            at++;
        if (at == count && count <= MOST_DEGREE)
            seen[count++] = value;
        low = fmin(low, value);
        high = fmax(high, value);
    }
    fit->polynomial.low[input] = low;
    fit->polynomial.high[input] = high;
    problem->highest_powers[input] = count - 1;
}

static int fold_of(const Problem *problem, size_t point)
{
    return problem->folds[problem->groups[point]];
}

// To the points outside that fold, and the held-out ones only if it is NO_FOLD. Returns whether they settle
// it.
static bool solve(const Problem *problem, Polynomial *polynomial, int fold, double tolerance)
{
    const Fit *fit = problem->fit;
    size_t rows = 0, columns = polynomial->term_count, rank = 0;
    double *matrix = NEW(double, (fit->count * columns)), *outputs = NEW(double, fit->count);
    for (size_t i = 0; i < fit->count; i++)
        if (fold == NO_FOLD || (fold_of(problem, i) != fold && fold_of(problem, i) != HELD_OUT)) {
            polynomial_terms_at(polynomial, fit->points[i].inputs, &matrix[rows * columns]);
            outputs[rows++] = fit->points[i].output;
        }
    bool is_settled = rows >= columns &&
                      problem->algebra->least_squares(rows, columns, matrix, outputs, tolerance, &rank) &&
                      rank == columns;
    if (is_settled)
        memcpy(polynomial->weights, outputs, columns * sizeof *outputs);
    free(outputs);
    free(matrix);
    return is_settled;
}

static FitScore score(const Problem *problem, const Polynomial *polynomial, int first_fold, int last_fold)
{
    const Fit *fit = problem->fit;
    double misfit = 0, mean = 0, spread = 0;
    size_t count = 0;
    for (size_t i = 0; i < fit->count; i++) {
        const FitPoint *point = &fit->points[i];
        if (fold_of(problem, i) < first_fold || fold_of(problem, i) > last_fold)
            continue;
        double step = point->output - mean;
        mean += step / (double)++count;
        spread += step * (point->output - mean);
        misfit += pow(point->output - polynomial_at(polynomial, point->inputs), 2);
    }
    return (FitScore){count, count ? misfit / (double)count : 0, spread > 0 ? 1 - misfit / spread : NAN};
}

static size_t held_out_count(size_t group_count)
{
    size_t fifth = (group_count + 2) / 5;
    return fifth < LEAST_HELD_OUT ? LEAST_HELD_OUT : fifth;
}

static void deal(Problem *problem, Random *random)
{
    for (size_t i = 0; i < problem->group_count; i++) {
        size_t other = random_below(random, (uint32_t)i + 1);
        problem->folds[i] = problem->folds[other];
        problem->folds[other] = i < held_out_count(problem->group_count) ? HELD_OUT : (int)(i % FOLDS);
    }
}

// Those to train on must outnumber the terms, or they would be fitted exactly whatever they were.
static size_t least_groups(size_t term_count)
{
    size_t count = term_count + 1 + LEAST_HELD_OUT;
    while (count - held_out_count(count) <= term_count)
        count++;
    return count;
}

static int refuse_collinear(const Problem *problem, Polynomial polynomial, double tolerance, Error *error)
{
    size_t term_count = polynomial.term_count;
    for (polynomial.term_count = 2;
         polynomial.term_count < term_count && solve(problem, &polynomial, NO_FOLD, tolerance);)
        polynomial.term_count++;
    char *name = polynomial_term_name(&polynomial, polynomial.term_count - 1, problem->fit->input_names);
    if (polynomial.degree == 1)
        error_set(error, ERROR_INPUT,
                  "the points are collinear: %s follows from the inputs before it, so their effects cannot "
                  "be told apart; vary it by itself, or leave it out of --by",
                  name);
    else
        error_set(error, ERROR_INPUT,
                  "the points are collinear at degree %zu: the term %s follows from the terms before it; add "
                  "points that vary the inputs apart, or lower --degree",
                  polynomial.degree, name);
    free(name);
    return -1;
}

static int check_degree(const Problem *problem, size_t degree, Polynomial *polynomial, Error *error)
{
    polynomial_set_terms(polynomial, degree, problem->highest_powers);
    size_t least = least_groups(polynomial->term_count);
    if (problem->group_count < least)
        return error_set(error, ERROR_INPUT,
                         "too few points: degree %zu has %zu terms, which takes %zu distinct points to fit "
                         "and test, and there %s %zu",
                         degree, polynomial->term_count, least, problem->group_count == 1 ? "is" : "are",
                         problem->group_count);
    double tolerance = degree == 1 ? INPUT_TOLERANCE : TERM_TOLERANCE;
    return solve(problem, polynomial, NO_FOLD, tolerance)
               ? 0
               : refuse_collinear(problem, *polynomial, tolerance, error);
}

static int check_inputs(Problem *problem, size_t degree, Error *error)
{
    Fit *fit = problem->fit;
    for (size_t i = 0; i < fit->input_count; i++) {
        survey_input(problem, i);
        size_t values = problem->highest_powers[i] + 1;
        if (values == 1 || values <= degree)
            return error_set(error, ERROR_INPUT,
                             "too few points: %s takes only %zu value%s, and degree %zu needs %zu",
                             fit->input_names[i], values, values == 1 ? "" : "s", degree ? degree : 1,
                             degree ? degree + 1 : 2);
    }
    return check_degree(problem, 1, &fit->polynomial, error) < 0 ||
                   (degree > 1 && check_degree(problem, degree, &fit->polynomial, error) < 0)
               ? -1
               : 0;
}

// On a small grid, a split may take away every run at some value. Another is then dealt.
static int split(Problem *problem, uint64_t seed, Error *error)
{
    Random random = random_stream(seed, 0);
    Polynomial trial = problem->fit->polynomial;
    for (int shuffle = 0; shuffle < MOST_SHUFFLES; shuffle++) {
        deal(problem, &random);
        if (solve(problem, &trial, HELD_OUT, TERM_TOLERANCE))
            return 0;
    }
    return error_set(error, ERROR_INPUT,
                     "too few points: once a fifth is held out, the rest do not settle degree %zu",
                     trial.degree);
}

static double cross_validate(const Problem *problem, Polynomial *polynomial)
{
    double misfit = 0, count = 0;
    for (int fold = 0; fold < FOLDS; fold++) {
        if (!solve(problem, polynomial, fold, TERM_TOLERANCE))
            return NAN;
        FitScore part = score(problem, polynomial, fold, fold);
        misfit += part.mse * (double)part.count;
        count += (double)part.count;
    }
    return misfit / count;
}

static void choose_degree(Problem *problem)
{
    Fit *fit = problem->fit;
    double rounding = 0, best = INFINITY;
    for (size_t i = 0; i < fit->count; i++)
        rounding = fmax(rounding, pow(1e-10 * fit->points[i].output, 2));
    for (size_t degree = 1; degree <= MOST_DEGREE; degree++) {
        Polynomial trial = fit->polynomial;
        Error unfit;
        if (check_degree(problem, degree, &trial, &unfit) < 0)
            break;
        fit->crossed_mse[degree] = cross_validate(problem, &trial);
        if (fit->crossed_mse[degree] + rounding < CLEARLY_BETTER * best) {
            best = fit->crossed_mse[degree];
            fit->polynomial = trial;
        }
    }
}

static void finish(const Problem *problem)
{
    Fit *fit = problem->fit;
    solve(problem, &fit->polynomial, HELD_OUT, TERM_TOLERANCE);
    fit->training = score(problem, &fit->polynomial, 0, FOLDS - 1);
    fit->held_out = score(problem, &fit->polynomial, HELD_OUT, HELD_OUT);
    solve(problem, &fit->polynomial, NO_FOLD, TERM_TOLERANCE);
    for (size_t i = 0; i < fit->count; i++)
        fit->points[i].is_held_out = fold_of(problem, i) == HELD_OUT;
}

int fit_solve(Fit *fit, size_t degree, uint64_t seed, Error *error)
{
    if (fit->count == 0)
        return error_set(error, ERROR_INPUT, "too few points: there are none");
    Problem problem = {fit, algebra_load(error), NEW(size_t, fit->count), .folds = NEW(int, fit->count)};
    fit->polynomial = (Polynomial){.input_count = fit->input_count};
    for (size_t i = 0; i <= MOST_DEGREE; i++)
        fit->crossed_mse[i] = NAN;
    find_groups(&problem);
    int status =
        !problem.algebra || check_inputs(&problem, degree, error) < 0 ? -1 : split(&problem, seed, error);
    if (status == 0 && degree == 0)
        choose_degree(&problem);
    if (status == 0)
        finish(&problem);
    free(problem.folds);
    free(problem.groups);
    return status;
}
