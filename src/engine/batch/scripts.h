// The shell scripts that a run's jobs start, and what those print. A batch system's own syntax for arguments
// cannot carry every text, and a node may be of another architecture than wattflow's helpers. They lie in a
// hidden folder of the working folder, which is the one place that the nodes are sure to see.
#pragma once

#include "base/containers/names.h"
#include "base/text.h"
#include "engine/engine.h"

typedef struct {
    char *root;      // the working folder
    char *folder;    // from there; only letters, digits and . -
    bool in_sandbox; // a job runs in a copy of its files, and the batch system captures its output
    Names wrappers;  // the task wrapper's programs in the folder, if jobs run under it
} Scripts;

// `workflow_path` keeps workflows of one working folder apart. Close it even if this fails.
int scripts_open(Scripts *scripts, const char *root, const char *workflow_path, bool in_sandbox,
                 Error *error);
// From now on a job runs under the task wrapper, where that starts, and leaves SERIAL.report.
int scripts_use_wrapper(Scripts *scripts, Error *error);
// For a run that cannot take over such jobs.
int scripts_refuse_leftovers(const char *root, const char *workflow_path, Error *error);
// With `remove`, the folder goes too.
void scripts_close(Scripts *scripts, bool remove);
// Removes a folder within it, and that folder's files.
void scripts_remove_folder(const Scripts *scripts, const char *name);
// The path of a file of that folder, to release with free().
char *scripts_path(const Scripts *scripts, const char *name);

// Writes SERIAL.sh, to be started in the working folder. Outside a sandbox it refuses to run twice, so that a
// batch system cannot start it again over its own half-written outputs. `started` is the engine's
// task_to_start().
int scripts_write(const Scripts *scripts, uint64_t serial, const Workflow *workflow, uint32_t task,
                  const Task *started, Error *error);
bool scripts_has(const Scripts *scripts, uint64_t serial);
// Hands on what the job printed.
int scripts_collect(const Scripts *scripts, uint64_t serial, uint32_t workflow, uint32_t task,
                    OutputKeeper *keep, void *context, Error *error);
void scripts_remove_job(const Scripts *scripts, uint64_t serial);
// Makes NFS forget that a task's outputs were missing when they were last looked for.
void scripts_refresh_outputs(const Workflow *workflow, uint32_t task);
