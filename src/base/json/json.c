#include "base/json/json.h"

#include <json.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/utf8.h"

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
        size_t length = utf8_length(text);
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

void json_add_quoted(Text *text, const char *string)
{
    text_add_char(text, '"');
    for (size_t length; *string; string += length ? length : 1) {
        length = utf8_length(string);
        if (*string == '"' || *string == '\\')
            text_add_char(text, '\\');
        if (!length || (unsigned char)*string < ' ')
            text_add_format(text, "\\u%04x", length ? (unsigned)*string : 0xfffdU);
        else
            text_add_bytes(text, string, length);
    }
    text_add_char(text, '"');
}

Json *json_new_lines(const char *text)
{
    Json *list = json_new_list();
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, "\n");
        char *line = memory_checked(strndup(text, length));
        json_append(list, json_new_text(line));
        free(line);
    }
    return list;
}
