#include "device/secret.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/fields.h"
#include "base/input.h"
#include "base/text.h"

// The variables that have been taken out of the environment, as NAME=VALUE. They are kept for good.
static VEC(char *) taken;
static pthread_mutex_t taken_lock = PTHREAD_MUTEX_INITIALIZER;

// Tasks inherit the environment, and a batch system shows it to everyone. The old text is wiped because ps
// reads it even after unsetenv().
static const char *take_variable(const char *name)
{
    pthread_mutex_lock(&taken_lock);
    char *value = getenv(name);
    if (value) {
        vec_push(&taken, text_format("%s=%s", name, value));
        explicit_bzero(value, strlen(value));
        unsetenv(name);
    }
    size_t length = strlen(name);
    for (size_t i = 0; i < taken.count; i++)
        if (strncmp(taken.items[i], name, length) == 0 && taken.items[i][length] == '=')
            value = taken.items[i] + length + 1;
    pthread_mutex_unlock(&taken_lock);
    return value;
}

char **secret_environment(void)
{
    VEC(char *) all = {0};
    pthread_mutex_lock(&taken_lock);
    for (char **entry = environ; *entry; entry++)
        vec_push(&all, *entry);
    for (size_t i = 0; i < taken.count; i++)
        vec_push(&all, taken.items[i]);
    pthread_mutex_unlock(&taken_lock);
    vec_push(&all, NULL);
    return all.items;
}

static const Yaml *member_with_suffix(const Yaml *map, const char *key, const char *suffix)
{
    char *whole = text_format("%s%s", key, suffix);
    const Yaml *member = yaml_get(map, whole);
    free(whole);
    return member;
}

// A relative path starts from the settings file.
static char *path_from(const Yaml *member)
{
    const char *home = getenv("HOME");
    if (strncmp(member->text, "~/", 2) == 0 && home)
        return text_format("%s%s", home, member->text + 1);
    const char *slash = strrchr(member->file, '/');
    int folder_length = member->text[0] == '/' || !slash ? 0 : (int)(slash + 1 - member->file);
    return text_format("%.*s%s", folder_length, member->file, member->text);
}

static int read_first_line(Arena *arena, const Yaml *member, const char **secret, Error *error)
{
    char *path = path_from(member), *line = NULL;
    Input input;
    int result = input_open(&input, path, error) < 0 ? -1 : input_line(&input, &line, error);
    if (result > 0 && *line)
        *secret = arena_copy_text(arena, line);
    else if (result >= 0)
        result = error_set(error, ERROR_INPUT, "the first line of %s is empty", path);
    input_close(&input);
    free(path);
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
    const char *value = name ? take_variable(name) : NULL;
    // The name is not quoted, since a user may have put the secret itself there.
    if (name && !(value && *value))
        return fields_refuse(variable, error, "the environment variable that %s_env names is not set", key);
    if (value)
        *secret = arena_copy_text(arena, value);
    return 0;
}
