#include "base/json/find.h"

#include <json-c/json.h>
#include <math.h>

Json *json_parse(const char *text)
{
    return json_tokener_parse(text);
}

Json *json_find(Json *json, const char *pointer)
{
    Json *found = NULL;
    return json && json_pointer_get(json, pointer, &found) == 0 ? found : NULL;
}

const char *json_find_text(Json *json, const char *pointer)
{
    Json *found = json_find(json, pointer);
    return json_object_is_type(found, json_type_string) ? json_object_get_string(found) : NULL;
}

double json_find_number(Json *json, const char *pointer)
{
    Json *found = json_find(json, pointer);
    json_type type = json_object_get_type(found);
    return type == json_type_double || type == json_type_int || type == json_type_boolean
               ? json_object_get_double(found)
               : NAN;
}

Json *json_item(Json *list, size_t index)
{
    return json_object_is_type(list, json_type_array) ? json_object_array_get_idx(list, index) : NULL;
}
