#include "device/secret.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/input.h"
#include "base/system/vault.h"
#include "base/text.h"
#include "base/yaml/fields.h"

static const Yaml *member_with_suffix(const Yaml *map, const char *key, const char *suffix)
{
    char *whole = text_format("%s%s", key, suffix);
    const Yaml *member = yaml_get(map, whole);
    free(whole);
    return member;
}

const char *path_from_settings(Arena *arena, const Yaml *member)
{
    const char *home = getenv("HOME"), *slash = strrchr(member->file, '/');
    int folder_length = member->text[0] == '/' || !slash ? 0 : (int)(slash + 1 - member->file);
    return text_starts_with(member->text, "~/") && home
               ? text_format_in(arena, "%s%s", home, member->text + 1)
               : text_format_in(arena, "%.*s%s", folder_length, member->file, member->text);
}

bool secret_is_in_file(const Yaml *member)
{
    return member->kind == YAML_TEXT &&
           (text_ends_with(member->key, "password_file") || text_ends_with(member->key, "community_file"));
}

const char *secret_kept_from_us(Arena *arena, const Yaml *device)
{
    for (size_t i = 0; device && device->kind == YAML_MAP && i < device->count; i++) {
        const char *path =
            secret_is_in_file(&device->items[i]) ? path_from_settings(arena, &device->items[i]) : NULL;
        if (path && eaccess(path, R_OK) < 0 && errno == EACCES)
            return path;
    }
    return NULL;
}

static int read_first_line(Arena *arena, const Yaml *member, const char **secret, Error *error)
{
    const char *path = path_from_settings(arena, member);
    char *line = NULL;
    Input input;
    int result = input_open(&input, path, error) < 0 ? -1 : input_line(&input, &line, error);
    if (result > 0 && *line)
        *secret = arena_copy_text(arena, line);
    else if (result >= 0)
        result = error_set(error, ERROR_INPUT, "the first line of %s is empty", path);
    input_close(&input);
    return result < 0 ? error_prefix(error, "%s:%u: %s", member->file, member->line, member->key) : 0;
}

int secret_read(Arena *arena, const Yaml *map, const char *key, const char **secret, Error *error)
{
    const Yaml *file = member_with_suffix(map, key, "_file"),
               *variable = member_with_suffix(map, key, "_env");
    const char *name = NULL;
    if (yaml_get(map, key))
        return fields_refuse(yaml_get(map, key), error,
                             "a secret may not stand in the settings; put it in a file and name that with "
                             "'%s_file', or name a variable with '%s_env'",
                             key, key);
    if (file && variable)
        return fields_refuse(variable, error, "give %s_file or %s_env, not both", key, key);
    if (field_text(file ? file : variable, &name, error) < 0)
        return -1;
    if (file)
        return read_first_line(arena, file, secret, error);
    const char *value = name ? vault_take(name) : NULL;
    // The name is not quoted, since a user may have put the secret itself there.
    if (name && !(value && *value))
        return fields_refuse(variable, error, "the environment variable that %s_env names is not set", key);
    if (value)
        *secret = arena_copy_text(arena, value);
    return 0;
}
