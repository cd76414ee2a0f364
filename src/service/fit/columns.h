// Chooses what to fit to what, and reads those columns as numbers.
#pragma once

#include "service/fit/fit.h"

// Gives the fit its names and points.
int columns_choose(const FitRequest *request, Fitted *fitted, Error *error);
// A number, a size such as 64M, or a number after letters such as -O2. `prefix` gets the length of those
// letters. NAN for anything else.
double columns_read_number(const char *text, size_t *prefix);
// "energy" also stands for energy_j and "Energy (J)".
bool columns_is_short_for(const char *name, const char *heading);
void fitted_warn(Fitted *fitted, char *owned_text);
