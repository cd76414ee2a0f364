// The task wrapper's programs, task-ARCH: one for each architecture that has been installed.
#pragma once

#include "base/containers/names.h"
#include "base/error.h"

// Copies them into a folder that nodes can reach, and adds their names to `names`.
int wrappers_copy(const char *folder, Names *names, Error *error);
