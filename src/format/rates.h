// Carbon intensities and prices: a number, or a table of times and values.
#pragma once

#include "base/error.h"
#include "model/energy/site.h"

typedef enum {
    RATE_CARBON, // grams of CO2 a kWh
    RATE_PRICE,  // money a kWh
} RateKind;

// `stated` is a number, FILE or FILE#COLUMN. A file is looked for from `folder`, which may be NULL.
int rate_read(Rate *rate, RateKind kind, const char *stated, const char *folder, Error *error);
