// The last that is known of each task of one workflow in one working folder, over all its runs. This is what
// a resume goes by.
#pragma once

#include "base/error.h"
#include "record/codec.h"

typedef struct Checkpoints Checkpoints;
typedef VEC(uint64_t) Stamps;

// Files store these numbers, so new states go at the end.
typedef enum {
    CHECKPOINT_CUT_SHORT, // it started, and has not ended by itself
    CHECKPOINT_FAILED,    // or was cut short, and has been tidied after
    CHECKPOINT_SUCCEEDED,
    CHECKPOINT_OUTDATED, // it succeeded, but that no longer counts
} CheckpointState;

typedef struct {
    uint64_t key;                       // of the task's name
    uint64_t command, inputs;           // fingerprints, as the attempt started
    int64_t start_unix_us, end_unix_us; // 0 for an end that nobody saw
    uint64_t position;                  // later checkpoints have higher ones
    const uint64_t *stamps;             // of its files: after a success, else as it started
    uint32_t stamp_count;
    CheckpointState state;
} Checkpoint;

// `folder_fd` is the working folder, and is borrowed. A damaged file fails unless `forgive_damage`.
Checkpoints *checkpoints_open(const char *path, int folder_fd, bool forgive_damage, Error *error);
void checkpoints_close(Checkpoints *log);

// The id of the latest run, or NULL.
const char *checkpoints_last_run(const Checkpoints *log);
bool checkpoints_are_unfinished(const Checkpoints *log);
// After a reboot or damage, even a task with no checkpoint may have started.
bool checkpoints_are_doubtful(const Checkpoints *log);
// These last until the next checkpoint is added.
const Checkpoint *checkpoints_find(const Checkpoints *log, uint64_t key);
const Checkpoint *checkpoints_all(const Checkpoints *log, size_t *count);

// Unless the run resumes, every success so far becomes outdated.
int checkpoints_begin(Checkpoints *log, const char *run_id, bool resumes, Error *error);
// Of the checkpoints that a run adds, only failures can be found again before the next run.
void checkpoints_add(Checkpoints *log, const Checkpoint *checkpoint);
// What was added has survived a kill -9 once this returns.
int checkpoints_flush(Checkpoints *log, Error *error);
int checkpoints_end(Checkpoints *log, bool finished, Error *error);
