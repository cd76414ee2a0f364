// A serial port, raw and without a controlling terminal.
#pragma once

#include <stdint.h>

#include "base/error.h"

// Sends `greeting` unless it is NULL. Returns the descriptor, or -1.
int port_open(const char *path, uint32_t baud, const char *greeting, Error *error);
