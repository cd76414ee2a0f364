// Changes the text of a YAML document in place, so that its comments and layout stay.
#pragma once

#include "base/text.h"

// The items are those of the top-level list `list`, and are maps. Values are YAML in flow style.
int yaml_edit_set(Text *document, const char *list, size_t item, const char *key, const char *value,
                  Error *error);
// Puts a copy of the item after it.
int yaml_edit_copy_item(Text *document, const char *list, size_t item, Error *error);
// Adds an item of one member at the end of the list, and the list itself if there is none.
int yaml_edit_add_item(Text *document, const char *list, const char *key, const char *value, Error *error);
