#include "base/module.h"

#include <dlfcn.h>

#include "base/places.h"
#include "base/text.h"

const void *module_load(const char *name, uint32_t abi, const char *package, Error *error)
{
    char *file = text_format("%s.so", name), *symbol = text_format("wattflow_%s", name);
    char *path = place_of_helper(file, error);
    void *library = path ? dlopen(path, RTLD_LAZY) : NULL;
    const uint32_t *table = library ? dlsym(library, symbol) : NULL;
    if (path && !table)
        error_set(error, ERROR_FAILED, "cannot load the %s module (%s); install %s and build wattflow again",
                  name, dlerror(), package);
    if (table && *table != abi) {
        error_set(error, ERROR_FAILED, "%s is from another version of wattflow; install wattflow again",
                  path);
        table = NULL;
    }
    free(path);
    free(symbol);
    free(file);
    return table;
}
