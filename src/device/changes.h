// A journal of changes to machines, so that each is put back: at exit, by a guardian process after kill -9,
// or failing that by `wattflow restore`. Each host has one journal of a name, with one owner at a time.
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/containers/vec.h"
#include "base/error.h"

typedef struct {
    const char *kind;   // which code puts it back
    const char *target; // a path, a GPU, a port: never a secret
    const char *before;
    bool this_boot; // it was made since this host last started
} Change;

// Sets the target to `before`. It may be called for a change that was noted but never made.
typedef int Undo(const Change *change, Error *error);
typedef VEC(Change) ChangeList;
typedef struct Changes Changes;

// Puts back what a dead owner left, and starts the guardian: `wattflow restore --guard NAME`.
Changes *changes_open(const char *name, Undo *undo, Error *error);
// The note is on disk when this returns, and only then may the change be made.
int changes_note(Changes *changes, const char *kind, const char *target, const char *before, Error *error);
// Puts everything back, the latest first. What could not be put back stays in the journal.
int changes_undo(Changes *changes, Error *error);
// The same, and then lets the guardian go. Takes NULL.
int changes_close(Changes *changes, Error *error);

// For an owner that puts things back by itself: takes the journal as it is, and lists its notes. If it has an
// owner, this fails with the kind ERROR_INPUT, or with `wait` waits.
Changes *changes_take(const char *name, bool wait, Arena *arena, ChangeList *notes, Error *error);
// Secrets from the environment reach the guardian as its standard input, which ps does not show.
int changes_guard(Changes *changes, const char *name, bool needs_secrets, Error *error);
// Keeps only the last note on each target, and not even that if it is of `done_kind`. A crash leaves the old
// journal or the new.
int changes_keep_latest(Changes *changes, const char *done_kind, Error *error);
// Forgets every note.
int changes_clear(Changes *changes, Error *error);
// Lets go of the journal as it is. A guardian that stays then finds its owner gone, unless this process
// guards the same journal anew. Takes NULL.
void changes_leave(Changes *changes, bool guardian_stays);

typedef VEC(const char *) JournalNames;
// This host's journals that have notes, and whose names begin with `prefix`.
void changes_find(const char *prefix, Arena *arena, JournalNames *names);
// Whether a dead owner has left something to put back.
bool changes_are_left(const char *name);
// Puts back what a dead owner left, and lists it in `undone`. If the owner lives, it fails, or with `wait`
// waits.
int changes_recover(const char *name, bool wait, Undo *undo, Arena *arena, ChangeList *undone, Error *error);
