// The site's rates, from options or else from the settings.
#pragma once

#include "base/error.h"
#include "model/energy/site.h"

// As the user typed them; NULL where not given.
typedef struct {
    const char *cluster_path;
    const char *carbon, *price, *currency, *pue, *start;
} SiteChoices;

// Release it with site_free(), even after a failure.
int site_load(Site *site, const SiteChoices *choices, Error *error);
