// A YAML document as a tree that remembers its lines. libyaml stays behind this header.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

typedef enum {
    YAML_NOTHING, // null, ~ or no value
    YAML_TEXT,
    YAML_LIST,
    YAML_MAP,
} YamlKind;

typedef struct Yaml {
    YamlKind kind;
    uint32_t line;
    const char *file;
    const char *key;          // set on the members of a map
    const char *text;         // YAML_TEXT
    const struct Yaml *items; // YAML_LIST and YAML_MAP; an alias shares its anchor's
    size_t count;
} Yaml;

// The tree lives in `arena`. `name` is the file that messages name.
const Yaml *yaml_parse(Arena *arena, const char *name, const char *bytes, size_t length, Error *error);
const Yaml *yaml_read(Arena *arena, const char *path, Error *error);
// NULL if `map` is NULL, is no map, or lacks the key.
const Yaml *yaml_get(const Yaml *map, const char *key);
