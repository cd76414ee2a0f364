// A YAML document as a tree that remembers its lines. libyaml stays behind this header.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/input.h"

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
    const struct Yaml *items; // YAML_LIST and YAML_MAP, even if empty; an alias shares its anchor's
    size_t count;
} Yaml;

// The tree lives in `arena`. `name` is the file that messages name. An empty document is
// YAML_NOTHING. Merge keys (<<) are applied; repeated keys and a second document are refused.
const Yaml *yaml_parse(Arena *arena, const char *name, const char *bytes, size_t length, Error *error);
const Yaml *yaml_read(Arena *arena, const char *path, Error *error);
// For a document too large to hold: each item of a list that is a member of the top map goes to `take`
// (which returns 0 or -1) and is then dropped, so those lists are empty in the tree that is returned.
typedef int YamlTaker(void *context, const char *list_key, const Yaml *item, Error *error);
const Yaml *yaml_stream(Arena *arena, Input *input, YamlTaker *take, void *context, Error *error);
// NULL if `map` is NULL, is no map, or lacks the key.
const Yaml *yaml_get(const Yaml *map, const char *key);
// The text of a member; NULL if it is absent or is no text.
const char *yaml_get_text(const Yaml *map, const char *key);
