// Fits a model to measured runs or to a table. See docs/reference/fitting.md.
#pragma once

#include "base/error.h"
#include "model/profile/points.h"
#include "report/fit/fit.h"

typedef VEC(const char *) Texts;

typedef struct {
    char *const *sources; // files or stored runs, up to a NULL
    const char *output;   // a column; NULL for the energy
    const char *inputs;   // columns with commas between; NULL for the parameters
    Texts conditions;     // each NAME=VALUE
    Texts questions;      // each NAME=VALUE,NAME=VALUE
    size_t degree;        // 0 to choose it
    uint64_t seed;
    const char *node_type, *cluster_path; // to write a power model for; each may be NULL
} FitRequest;

typedef struct {
    FitAnswer answer;
    Points points;
} Fitted;

// Release the result even if this fails.
int fit_model(const FitRequest *request, Fitted *fitted, Error *error);
void fitted_free(Fitted *fitted);
