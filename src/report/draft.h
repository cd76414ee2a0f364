// Files that a verb writes for the user, of which a signal leaves nothing half written.
#pragma once

#include "base/output.h"

// As output_open(), but a signal that ends the program removes the draft first.
int draft_open(Output *output, const char *path, Error *error);
