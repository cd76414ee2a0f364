// The last that is known of each task of one workflow in one working folder, over all its runs. This is what
// a resume goes by.
#pragma once

#include "base/error.h"
#include "record/codec.h"

// A file's times may be this much earlier than the truth.
#define FILE_TIME_TICK_US 10000

typedef struct Checkpoints Checkpoints;
typedef VEC(uint64_t) Stamps;

// Files store these numbers, so new states go at the end.
typedef enum {
    CHECKPOINT_CUT_SHORT, // it started, and has not ended by itself
    CHECKPOINT_FAILED,    // or was cut short, and has been tidied after
    CHECKPOINT_SUCCEEDED,
    CHECKPOINT_OUTDATED, // it succeeded, but that no longer counts
    CHECKPOINT_BORROWED, // it succeeded in a run that this one may be a copy of
} CheckpointState;

typedef struct {
    uint64_t key;                       // of the task's name
    uint64_t command, inputs;           // fingerprints, as the attempt started
    int64_t start_unix_us, end_unix_us; // 0 for an end that nobody saw
    uint64_t position;                  // later checkpoints have higher ones
    const uint64_t *stamps;             // of its files: after a success, else as it started
    uint32_t stamp_count;
    CheckpointState state;
    bool is_adopted; // its job has passed to this run; not stored
} Checkpoint;

typedef struct {
    uint64_t key;         // a move within its file system keeps it
    int64_t born_unix_us; // 0 if the file system does not say
} FolderIdentity;

FolderIdentity checkpoints_identify(int folder_fd);

// `folder_fd` is the working folder, and is borrowed. A damaged file fails unless `forgive_damage`.
Checkpoints *checkpoints_open(const char *path, int folder_fd, bool forgive_damage, Error *error);
void checkpoints_close(Checkpoints *log);
// For a file that should have had a run in it. Call it before checkpoints_begin().
void checkpoints_cast_doubt(Checkpoints *log);
// Takes over what another file knows of tasks that have no checkpoint here, but counts none as done. None of
// them has run since `quiet_unix_us`. Call it before checkpoints_begin().
void checkpoints_borrow(Checkpoints *log, const char *path, int64_t quiet_unix_us);

// The id of the latest run, or NULL.
const char *checkpoints_last_run(const Checkpoints *log);
bool checkpoints_are_unfinished(const Checkpoints *log);
// Whether a task with no checkpoint may have changed a file at that time, or at any for ANY_TIME: after a
// reboot or damage, or under another name in a borrowed attempt that did not succeed.
#define ANY_TIME INT64_MIN
bool checkpoints_doubt(const Checkpoints *log, int64_t unix_us);
// These last until the next checkpoint is added.
const Checkpoint *checkpoints_find(const Checkpoints *log, uint64_t key);
const Checkpoint *checkpoints_all(const Checkpoints *log, size_t *count);

// The attempt of a task that has a checkpoint was not cut short after all.
const Checkpoint *checkpoints_adopt(Checkpoints *log, uint64_t key);

// Unless the run resumes, every success so far becomes outdated.
int checkpoints_begin(Checkpoints *log, const char *run_id, bool resumes, Error *error);
// Of the checkpoints that a run adds, only failures can be found again before the next run.
void checkpoints_add(Checkpoints *log, const Checkpoint *checkpoint);
// What was added has survived a kill -9 once this returns.
int checkpoints_flush(Checkpoints *log, Error *error);
int checkpoints_end(Checkpoints *log, bool finished, Error *error);
