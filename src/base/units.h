// Quantities as people type and read them. The locale plays no part.
#pragma once

#include "base/error.h"

typedef enum {
    QUANTITY_NUMBER,   // no unit
    QUANTITY_COUNT,    // a whole number, below 2^32
    QUANTITY_SECONDS,  // 90, 90m, 1h30m, 01:30:00
    QUANTITY_JOULES,   // 500, 40kJ, 2.5kWh
    QUANTITY_WATTS,    // 800, 1.2kW
    QUANTITY_BYTES,    // 512M, 16GiB
    QUANTITY_FRACTION, // 5% gives 0.05
    QUANTITY_BYTES_S,  // 100MB/s, 1Gbit/s
} Quantity;

// A finite value of at least 0, in the base unit. The error quotes the text and shows good spellings.
int units_parse(const char *text, Quantity quantity, double *value, Error *error);

// Returned by value, so that `units_show(...).text` can stand in a printf. NAN shows as "unknown".
typedef struct {
    char text[32];
} Shown;
Shown units_show(double value, Quantity quantity);
