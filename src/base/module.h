// Heavy libraries live in modules, which are loaded on use and never unloaded.
#pragma once

#include <stdint.h>

#include "base/error.h"

// The table of functions that NAME.so exports as `wattflow_NAME`. Its first member is a uint32_t, which must
// equal `abi`. `package` is the Debian package that the module needs.
const void *module_load(const char *name, uint32_t abi, const char *package, Error *error);
