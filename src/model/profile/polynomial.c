#include "model/profile/polynomial.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

// Each number stands for one choice of powers, as digits.
void polynomial_set_terms(Polynomial *polynomial, size_t degree, const size_t *highest_powers)
{
    polynomial->degree = degree;
    polynomial->term_count = 0;
    for (size_t wanted = 0; wanted <= degree; wanted++)
        for (size_t choice = 0; choice < (size_t)1 << 2 * polynomial->input_count; choice++) {
            uint8_t powers[MOST_INPUTS] = {0};
            size_t sum = 0;
            for (size_t i = 0; i < polynomial->input_count; i++) {
                powers[i] = choice >> 2 * i & 3;
                sum += powers[i] <= highest_powers[i] ? powers[i] : MOST_DEGREE + 1;
            }
            if (sum == wanted)
                memcpy(polynomial->powers[polynomial->term_count++], powers, sizeof powers);
        }
}

static double middle(const Polynomial *polynomial, size_t input)
{
    return (polynomial->high[input] + polynomial->low[input]) / 2;
}

static double reach(const Polynomial *polynomial, size_t input)
{
    return (polynomial->high[input] - polynomial->low[input]) / 2;
}

void polynomial_terms_at(const Polynomial *polynomial, const double *inputs, double *values)
{
    for (size_t term = 0; term < polynomial->term_count; term++) {
        values[term] = 1;
        for (size_t i = 0; i < polynomial->input_count; i++)
            for (size_t power = 0; power < polynomial->powers[term][i]; power++)
                values[term] *= (inputs[i] - middle(polynomial, i)) / reach(polynomial, i);
    }
}

double polynomial_at(const Polynomial *polynomial, const double *inputs)
{
    double values[MOST_TERMS], sum = 0;
    polynomial_terms_at(polynomial, inputs, values);
    for (size_t term = 0; term < polynomial->term_count; term++)
        sum += polynomial->weights[term] * values[term];
    return sum;
}

double polynomial_coefficient(const Polynomial *polynomial, size_t term)
{
    static const double binomials[MOST_DEGREE + 1][MOST_DEGREE + 1] = {{1}, {1, 1}, {1, 2, 1}, {1, 3, 3, 1}};
    double sum = 0;
    for (size_t scaled = term; scaled < polynomial->term_count; scaled++) {
        double part = polynomial->weights[scaled];
        for (size_t i = 0; i < polynomial->input_count; i++) {
            int whole = polynomial->powers[scaled][i], kept = polynomial->powers[term][i];
            part *= kept > whole ? 0
                                 : binomials[whole][kept] * pow(-middle(polynomial, i), whole - kept) /
                                       pow(reach(polynomial, i), whole);
        }
        sum += part;
    }
    return sum;
}

char *polynomial_term_name(const Polynomial *polynomial, size_t term, const char *const *input_names)
{
    Text name = {0};
    for (size_t i = 0; i < polynomial->input_count; i++) {
        if (polynomial->powers[term][i] > 0)
            text_add_format(&name, "%s%s", name.count ? "*" : "", input_names[i]);
        if (polynomial->powers[term][i] > 1)
            text_add_format(&name, "^%d", polynomial->powers[term][i]);
    }
    text_add(&name, name.count ? "" : "1");
    text_string(&name);
    return name.items;
}
