// Ends the tasks that a dead launcher left behind.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

// Writes an empty roster for `slots` tasks, which will carry `mark`. Returns its descriptor, or -1.
int roster_create(const char *path, unsigned slots, const char *mark, Error *error);
// Kills the processes that the roster names or that carry its mark, with their groups and descendants, and
// waits for them. Returns how many there were, or -1 if some would not end. The roster need not exist.
// `quiet_unix_us` is set to a date since which none of its tasks has run.
int survivors_end(const char *roster_path, int64_t *quiet_unix_us, Error *error);
// Tells a live process from every other, on any machine. It starts with the pid. Release it with free().
char *process_identity(pid_t pid);
