// The report as one HTML page that needs no network. Its markup, style and scripts are in web/.
#pragma once

#include <stdio.h>

#include "report/report.h"

// The page's size has a bound, whatever the run's. The caller checks the stream for errors.
int page_write(const Report *report, FILE *file, Error *error);
