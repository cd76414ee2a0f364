// Heavy libraries live in modules, which are loaded on use and never unloaded.
#pragma once

#include <stdint.h>

#include "base/error.h"

// The table of functions that NAME.so exports as `wattflow_NAME`. Its first member is a uint32_t, which must
// equal `abi`. `package` and `headers` are the Debian packages that the module needs to run, and to be built.
const void *module_load(const char *name, uint32_t abi, const char *package, const char *headers,
                        Error *error);
