// The profiles of stored runs.
#pragma once

#include "base/error.h"
#include "model/profile/profile.h"

// Adds up the profiles of these runs, up to a NULL. Release the result even if this fails.
int profiles_of_runs(char *const *runs, Profile *sum, Error *error);
