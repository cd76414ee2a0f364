// A run in Chrome's JSON trace format, which Perfetto opens.
#pragma once

#include <stdio.h>

#include "report/digest/digest.h"

// Each node is a process, and each of its threads a lane of attempts that do not overlap.
int perfetto_write(const Digest *digest, FILE *file, Error *error);
