// Looks into a small JSON document, such as a device's reply.
#pragma once

#include "base/json/json.h"

// NULL if the text is not JSON. Release it with json_free().
Json *json_parse(const char *text);
// `pointer` is as in RFC 6901: "/PowerControl/0/PowerConsumedWatts". These give NULL or NAN for what is not
// there.
Json *json_find(Json *json, const char *pointer);
const char *json_find_text(Json *json, const char *pointer);
// True and false are 1 and 0.
double json_find_number(Json *json, const char *pointer);
// The item of a list; NULL past its end.
Json *json_item(Json *list, size_t index);
