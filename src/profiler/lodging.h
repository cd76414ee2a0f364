// The folder in which profiled processes put their files, and the environment that leads them to it.
#pragma once

#include <dirent.h>
#include <stdbool.h>

#include "base/containers/vec.h"
#include "base/error.h"

// A zeroed Lodging may be closed.
typedef struct {
    char *path;
    DIR *folder;
    _Atomic double *joules;  // that the processes read
    VEC(char *) environment; // up to a NULL
} Lodging;

// Close it even if this fails.
int lodging_open(Lodging *lodging, bool only_regions, Error *error);
void lodging_close(Lodging *lodging);
// Whether this process is itself a rank of an MPI job.
bool lodging_is_in_rank(void);
