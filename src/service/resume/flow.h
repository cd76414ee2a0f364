// One workflow of a run, with what it takes to tell whether its tasks and files have changed.
#pragma once

#include <sys/stat.h>

#include "base/text.h"
#include "model/workflow/workflow.h"
#include "record/checkpoints.h"

// A stamp sums up a file's size and time of change.
#define STAMP_ABSENT 0

typedef struct {
    const Workflow *workflow;
    uint64_t scope;        // keeps its tasks' names apart from other workflows'
    int64_t not_before_us; // a success that began before this does not count

    int folder_fd;
    uint32_t *writers; // for each file, a task or NO_INDEX
    Names trees;       // the input folders that have been stamped, and their stamps
    Stamps tree_stamps;
} Flow;

// `scope` is "" for the workflow that the user named. Close the flow even if this fails.
int flow_open(Flow *flow, const Workflow *workflow, const char *scope, Error *error);
void flow_close(Flow *flow);

uint64_t flow_key(const Flow *flow, uint32_t task);
// Covers the command, its setting, and the names of its outputs.
uint64_t flow_command(const Flow *flow, uint32_t index);
// Adds the size of a regular file to `bytes`, which may be NULL.
uint64_t flow_stamp(Flow *flow, uint32_t file, double *bytes);
// What an input adds to a task's fingerprint, which is their sum.
uint64_t flow_input_print(const Flow *flow, uint32_t file, uint64_t stamp);
bool flow_lists(const Lists *lists, uint32_t task, uint32_t file);

// Opens a file to read. -1 if it is not a regular one, since opening a device or a pipe can have effects.
int flow_open_regular(const Flow *flow, const char *path, struct stat *status);

// Visits the regular files below a folder, following no link and passing over hidden folders.
typedef void FileVisitor(void *context, const char *path, const struct stat *status);
void flow_walk(const Flow *flow, const char *folder, FileVisitor *visit, void *context);
