// What the verbs that wrap a command share.
#pragma once

#include <stdio.h>

#include "service/metering/measure.h"

typedef void MeasuredWriter(void *context, const Measured *measured, FILE *file);

// Measures, and has the report written to `path`, or to standard error for NULL. Returns as a verb does.
int measuring_run(const MeasureRequest *request, const char *path, MeasuredWriter *write, void *context,
                  Error *error);
// Prints the error, if its kind is set.
void measuring_warn(const char *preface, const Error *error);
