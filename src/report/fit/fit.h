// What `fit` found.
#pragma once

#include <stdio.h>

#include "base/containers/names.h"
#include "base/json/json.h"
#include "base/text.h"
#include "model/profile/polynomial.h"

typedef struct {
    double inputs[MOST_INPUTS], output;
    bool is_outside; // the range of some input
} Prediction;

typedef struct {
    Fit fit;
    VEC(Prediction) predictions;
    const char *basis;    // "measured" or "modelled"; NULL for a table
    const char *settings; // the file that a power model was written to, or NULL
    Names warnings;
} FitAnswer;

Json *fit_to_json(const FitAnswer *answer);
void fit_to_text(const FitAnswer *answer, Text *text);
// The curve or surface, and the residuals.
void fit_write_svg(const Fit *fit, FILE *file);
