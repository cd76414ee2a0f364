// The options of every verb that turns energy into carbon and money.
#pragma once

#include "cli/verb.h"
#include "model/energy/site.h"

extern const Option site_options[];
// For a verb that has a --cluster of its own.
#define RATE_OPTIONS (site_options + 1)

// Release the site even if this fails.
int site_from_arguments(Site *site, const Arguments *arguments, Error *error);
