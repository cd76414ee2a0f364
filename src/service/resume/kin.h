// Finds the unfinished runs that may have left half-written files in a working folder, though the folder or
// the workflow had another name then. Each such run has a note in the state folder.
#pragma once

#include "service/resume/aside.h"
#include "service/resume/workplace.h"

typedef struct {
    char *note;    // this run's
    char *content; // of the note
    bool had_note; // so an earlier run here is unfinished, whatever its checkpoints say
    Paths others;  // the checkpoints of other workflows in this folder, and of one that this may be a copy of
} Kin;

// Call it before the checkpoints are opened. If the folder was moved or the file renamed, it brings the
// checkpoints along. Release `kin` even if this fails.
int kin_find(Kin *kin, const Workplace *workplace, const char *folder, const char *workflow_path,
             const Aside *aside, Error *error);
// Once the checkpoints have begun, and before the first task starts.
int kin_note_unfinished(const Kin *kin, Error *error);
void kin_note_finished(const Kin *kin);
void kin_free(Kin *kin);
