// Moves what earlier attempts wrote out of a task's way. Nothing is deleted that a task has not made again.
#pragma once

#include "service/resume/flow.h"

typedef struct {
    const char *run_folder, *run_id;
    uint32_t count;
    // Tells the user. The sentence may hold any bytes.
    void (*notify)(void *context, const char *sentence);
    void *context;
} Aside;

typedef VEC(char *) Paths;

void aside_notify(const Aside *aside, const char *format, ...) PRINTF_LIKE(2, 3);
// An unused path in the run's folder for something from `path`, to release with free().
char *aside_new_path(Aside *aside, const char *path);
// Moves a file into the run's folder or, from another file system, to a hidden name where it is. Returns the
// new path, to release with free().
char *aside_move(Aside *aside, const Flow *flow, const char *path, Error *error);
// Readies a task's declared outputs for another attempt. Whole outputs of an earlier
// success are added to `replaced`, to be deleted if this attempt succeeds.
int aside_outputs(Aside *aside, Flow *flow, uint32_t task, const Checkpoints *log, Paths *replaced,
                  Error *error);
