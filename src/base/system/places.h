// Where wattflow keeps things and finds its parts. Release each path with free().
#pragma once

#include <stdbool.h>

#include "base/error.h"

// `name` in the state folder: $WATTFLOW_STATE, else $XDG_STATE_HOME/wattflow, else ~/.local/state/wattflow.
char *place_in_state(const char *name, Error *error);
// A helper program or module, in ../lib/wattflow beside the program.
char *place_of_helper(const char *name, Error *error);
// $WATTFLOW_SYSFS, else /sys. Not to be released.
const char *place_of_sysfs(void);
// Makes a folder and its missing parents, private to the user.
int place_make_folder(const char *path, Error *error);
// For a place where others may write. It fails if the name is taken by anything but a folder of ours that
// only we can change.
int place_make_private_folder(const char *path, Error *error);
// Whether both names lead to one file that exists.
bool place_is_same_file(const char *one, const char *other);
