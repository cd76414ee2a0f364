#include "engine/batch/engines.h"

#include <string.h>

static const BatchEngine *const engines[] = {&engine_htcondor};

const BatchEngine *batch_engine_find(const char *name, Error *error)
{
    for (size_t i = 0; i < COUNT_OF(engines); i++)
        if (strcasecmp(engines[i]->system->name, name) == 0)
            return engines[i];
    Text known = {0};
    for (size_t i = 0; i < COUNT_OF(engines); i++)
        text_add_format(&known, ", %s", engines[i]->system->name);
    error_set(error, ERROR_INPUT, "unknown engine '%s'; the engines are local%s", name, text_string(&known));
    vec_free(&known);
    return NULL;
}
