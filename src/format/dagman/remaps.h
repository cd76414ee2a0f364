// A submit file's transfer_output_remaps: NAME = PATH; ...
#pragma once

#include "base/text.h"

// The path for a file that goes by either name, kept in `text`; or NULL. `remaps` may be NULL.
const char *remaps_find(const char *remaps, const char *name, const char *other_name, Text *text);
