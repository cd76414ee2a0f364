#include "base/json.h"

#include <json.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"

// The length of the well-formed UTF-8 character at `at`, or 0.
static size_t character_length(const unsigned char *at)
{
    if (at[0] < 0x80)
        return 1;
    if (at[0] < 0xc2 || at[0] > 0xf4)
        return 0;
    size_t length = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    unsigned low = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
    unsigned high = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;
    for (size_t i = 1; i < length; i++, low = 0x80, high = 0xbf)
        if (at[i] < low || at[i] > high)
            return 0;
    return length;
}

Json *json_new_map(void)
{
    return memory_checked(json_object_new_object());
}

Json *json_new_list(void)
{
    return memory_checked(json_object_new_array());
}

Json *json_new_text(const char *text)
{
    if (!text)
        return NULL;
    // File names and program output are any bytes, and json-c would pass them on as they are.
    Text valid = {0};
    while (*text) {
        size_t length = character_length((const unsigned char *)text);
        if (length)
            text_add_bytes(&valid, text, length);
        else
            text_add(&valid, "\xef\xbf\xbd");
        text += length ? length : 1;
    }
    Json *json = memory_checked(json_object_new_string(text_string(&valid)));
    vec_free(&valid);
    return json;
}

Json *json_new_number(double number)
{
    if (!isfinite(number))
        return NULL;
    char digits[32];
    snprintf(digits, sizeof digits, "%.15g", number);
    return memory_checked(json_object_new_double_s(number, digits));
}

Json *json_new_integer(int64_t integer)
{
    return memory_checked(json_object_new_int64(integer));
}

Json *json_new_bool(bool truth)
{
    return memory_checked(json_object_new_boolean(truth));
}

void json_free(Json *json)
{
    json_object_put(json);
}

Json *json_set(Json *map, const char *key, Json *value)
{
    if (json_object_object_add(map, key, value) != 0)
        memory_exhausted();
    return value;
}

Json *json_append(Json *list, Json *value)
{
    if (json_object_array_add(list, value) != 0)
        memory_exhausted();
    return value;
}

const char *json_to_text(Json *json, bool indented)
{
    int layout = indented ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : JSON_C_TO_STRING_PLAIN;
    return json_object_to_json_string_ext(json, layout | JSON_C_TO_STRING_NOSLASHESCAPE);
}
