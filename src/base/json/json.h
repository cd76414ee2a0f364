// JSON values. json-c stays behind this header.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/text.h"

typedef struct json_object Json; // NULL is JSON's null

Json *json_new_map(void);
Json *json_new_list(void);
Json *json_new_text(const char *text);  // null for NULL; bytes that are not UTF-8 become U+FFFD
Json *json_new_lines(const char *text); // a list with a text for each line
Json *json_new_number(double number);   // null for NAN or infinity
Json *json_new_integer(int64_t integer);
Json *json_new_bool(bool truth);
void json_free(Json *json);

// The container takes the value, and returns it so that it can be filled.
Json *json_set(Json *map, const char *key, Json *value);
Json *json_append(Json *list, Json *value);

// Valid until `json` is changed or released.
const char *json_to_text(Json *json, bool indented);
// Adds a string as JSON has it, for a document too large to build as a tree.
void json_add_quoted(Text *text, const char *string);
