// Monitor: brings the knowledge up to date with what was observed. It decides nothing.
#pragma once

#include "control/knowledge.h"

void monitor(Knowledge *knowledge, int64_t now_us, const Observation *seen, size_t count);
