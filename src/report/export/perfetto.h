// A run in the JSON trace format that Perfetto and Chromium's tracing page open.
#pragma once

#include <stdio.h>

#include "report/digest/digest.h"

// Each node is a process, and each of its threads a lane of attempts that do not overlap.
int perfetto_write(const Digest *digest, FILE *file, Error *error);
