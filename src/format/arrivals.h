// The file that lists several workflows, with their times and goals. See docs/reference/serving.md.
#pragma once

#include "base/error.h"
#include "model/workflow/arrival.h"

// Paths in it start from its own folder. Release the arrivals in either case.
int arrivals_read(const char *path, Arrivals *arrivals, Error *error);
