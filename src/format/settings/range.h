// Ranges in names, as in node-[01-12] or gpu[1-4,7].lab.
#pragma once

#include "base/containers/vec.h"
#include "base/yaml/yaml.h"

enum {
    MOST_NODES = 100000
};

typedef VEC(const char *) NameList;

// Appends each name that the member's text stands for.
int range_expand(Arena *arena, const Yaml *member, NameList *names, Error *error);
// Gives each of the nodes that one entry names its own copy of a meter or switch. In an address, {name}
// becomes the node's name, and a range is dealt out in step with the names. `device` may be NULL.
int range_deal(Arena *arena, const Yaml *device, const NameList *names, const Yaml **copies, Error *error);
