#include "base/system/module.h"

#include <dlfcn.h>
#include <unistd.h>

#include "base/system/places.h"
#include "base/text.h"

const void *module_load(const char *name, uint32_t abi, const char *package, const char *headers,
                        Error *error)
{
    char *file = text_format("%s.so", name), *symbol = text_format("wattflow_%s", name);
    char *path = place_of_helper(file, error);
    void *library = path ? dlopen(path, RTLD_LAZY) : NULL;
    const uint32_t *table = library ? dlsym(library, symbol) : NULL;
    if (path && !table && access(path, F_OK) < 0)
        error_set(error, ERROR_FAILED,
                  "this wattflow was built without the %s module; install %s and build it again", name,
                  headers);
    else if (path && !table)
        error_set(error, ERROR_FAILED, "cannot load the %s module (%s); install %s", name, dlerror(),
                  package);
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
