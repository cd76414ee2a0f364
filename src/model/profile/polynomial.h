// A polynomial in a few inputs, and how well it fits the points that it was made from.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MOST_INPUTS = 6,
    MOST_DEGREE = 3,
    MOST_TERMS = 84, // of that degree in that many inputs
};

typedef struct {
    double inputs[MOST_INPUTS], output;
    bool is_held_out;
} FitPoint;

typedef struct {
    size_t input_count, term_count, degree;
    uint8_t powers[MOST_TERMS][MOST_INPUTS]; // the lower degrees first
    double low[MOST_INPUTS], high[MOST_INPUTS];
    double weights[MOST_TERMS]; // for inputs that are scaled to run from -1 to 1, which keeps their digits
} Polynomial;

typedef struct {
    size_t count;
    double mse, r2; // R squared is NAN if the output does not vary
} FitScore;

typedef struct {
    const char *input_names[MOST_INPUTS], *output_name;
    size_t input_count, count;
    FitPoint *points;
    Polynomial polynomial;               // fitted to all the points
    FitScore training, held_out;         // of the same terms, fitted without the points that are held out
    double crossed_mse[MOST_DEGREE + 1]; // by cross-validation, for each degree; NAN if it was not tried
} Fit;

// Lists the terms up to that degree, in which no input has more than its own highest power.
void polynomial_set_terms(Polynomial *polynomial, size_t degree, const size_t *highest_powers);
// The value of each term.
void polynomial_terms_at(const Polynomial *polynomial, const double *inputs, double *values);
double polynomial_at(const Polynomial *polynomial, const double *inputs);
// A term's coefficient for the inputs as they are.
double polynomial_coefficient(const Polynomial *polynomial, size_t term);
// Such as "size^2*ranks", or "1". Release it with free().
char *polynomial_term_name(const Polynomial *polynomial, size_t term, const char *const *input_names);
