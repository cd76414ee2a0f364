#include "base/yaml/fields.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

int fields_refuse(const Yaml *place, Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->kind = ERROR_INPUT;
    return error_prefix(error, "%s:%u", place->file, place->line);
}

static size_t count_choices(const char *const *choices)
{
    size_t count = 0;
    while (choices[count])
        count++;
    return count;
}

// Ends the message in `error` with the nearest choice, or else all of them.
static int suggest(const char *word, const char *const *choices, Error *error)
{
    Text text = {0};
    text_add(&text, error->message);
    const char *nearest = text_nearest(word, choices, count_choices(choices));
    if (nearest)
        text_add_format(&text, "; did you mean '%s'?", nearest);
    for (size_t i = 0; !nearest && choices[i]; i++)
        text_add_format(&text, "%s%s", i ? ", " : "; the choices are ", choices[i]);
    error_set(error, ERROR_INPUT, "%s", text_string(&text));
    vec_free(&text);
    return -1;
}

int fields_check_keys(const Yaml *map, const char *what, const char *const *keys, Error *error)
{
    if (map->kind != YAML_MAP)
        return fields_refuse(map, error, "%s must be a map of 'key: value' lines", what);
    for (const Yaml *member = map->items; member < map->items + map->count; member++) {
        const char *const *key = keys;
        while (*key && strcmp(*key, member->key) != 0)
            key++;
        if (!*key) {
            fields_refuse(member, error, "unknown key '%.80s' in %s", member->key, what);
            return suggest(member->key, keys, error);
        }
    }
    return 0;
}

static const char *name_of(const Yaml *member)
{
    return member->key ? member->key : "this item";
}

int field_text(const Yaml *member, const char **value, Error *error)
{
    if (!member)
        return 0;
    if (member->kind == YAML_NOTHING)
        return fields_refuse(member, error, "%s has no value", name_of(member));
    if (member->kind != YAML_TEXT)
        return fields_refuse(member, error, "%s takes one value; put quotes around one that has brackets",
                             name_of(member));
    *value = member->text;
    return 0;
}

int field_quantity(const Yaml *member, Quantity quantity, double *value, Error *error)
{
    const char *text = NULL;
    if (field_text(member, &text, error) < 0)
        return -1;
    if (text && units_parse(text, quantity, value, error) < 0)
        return error_prefix(error, "%s:%u: %s", member->file, member->line, name_of(member));
    return 0;
}

int field_count(const Yaml *member, uint32_t *value, Error *error)
{
    double count = *value;
    int result = field_quantity(member, QUANTITY_COUNT, &count, error);
    *value = (uint32_t)count;
    return result;
}

int field_choice(const Yaml *member, const char *const *choices, uint32_t *value, Error *error)
{
    const char *text = NULL;
    if (field_text(member, &text, error) < 0)
        return -1;
    if (!text)
        return 0;
    for (uint32_t i = 0; choices[i]; i++)
        if (strcasecmp(choices[i], text) == 0) {
            *value = i;
            return 0;
        }
    fields_refuse(member, error, "%s cannot be '%.80s'", name_of(member), text);
    return suggest(text, choices, error);
}

int field_bool(const Yaml *member, bool *value, Error *error)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", NULL};
    uint32_t word = *value;
    int result = field_choice(member, words, &word, error);
    *value = word % 2;
    return result;
}
