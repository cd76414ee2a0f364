// What `measure` found.
#pragma once

#include "base/json/json.h"
#include "base/text.h"
#include "model/energy/comparison.h"
#include "model/summary.h"

// The numbers of a Moment, as JSON and the record name them.
typedef struct {
    const char *name; // NULL ends the list
    const char *unit;
    size_t offset;
} MomentField;

extern const MomentField moment_fields[];
double moment_value(const Moment *moment, const MomentField *field);

Json *measure_to_json(const Summary *summary, const Comparison *comparison,
                      const ComponentTotals *components);
void measure_to_text(const Summary *summary, const Comparison *comparison, const ComponentTotals *components,
                     Text *text);
