// Passwords and communities. The settings name only where one is kept: KEY_file or KEY_env.
#pragma once

#include "base/yaml/yaml.h"

// For a list of allowed keys. The bare key is there so that it gets a refusal that says what to do.
#define SECRET_KEYS(key) key, (key "_file"), (key "_env")

// Leaves `secret` as it is if the map names none. No message holds the secret. A variable that it reads
// leaves the environment, so that no child inherits it.
int secret_read(Arena *arena, const Yaml *map, const char *key, const char **secret, Error *error);
// Whether the member names a file that holds a secret.
bool secret_is_in_file(const Yaml *member);
// The path of a secret of this device's that this account may not read, as an administrator's are kept from
// a pool's users; or NULL.
const char *secret_kept_from_us(Arena *arena, const Yaml *device);
// The file that a member's text names. A relative path starts from the settings' own folder.
const char *path_from_settings(Arena *arena, const Yaml *member);
