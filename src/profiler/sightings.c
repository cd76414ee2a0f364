#include "profiler/sightings.h"

#include <inttypes.h>
#include <stdio.h>

uint32_t sightings_function(Sightings *sightings, const char *file, uint64_t offset)
{
    char name[24] = "";
    if (offset != UNKNOWN_OFFSET)
        snprintf(name, sizeof name, "%" PRIx64, offset);
    return tree_routine(&sightings->tree, name, *file ? file : "unknown");
}

void sightings_add_remainder(Sightings *sightings, const char *name, double seconds)
{
    uint32_t path = tree_remainder(&sightings->tree, name);
    sightings->tree.paths.items[path].own.seconds += seconds;
    timeline_add(&sightings->timeline, activity_of(path, true), seconds);
}

void sightings_free(Sightings *sightings)
{
    tree_free(&sightings->tree);
    timeline_free(&sightings->timeline);
}
