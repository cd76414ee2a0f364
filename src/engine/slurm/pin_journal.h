// A pin never lapses in Slurm, so a guardian lifts those of a run that has died.
#pragma once

#include "device/changes.h"

#define PIN_JOURNAL "pins-" // and the tag of the run's jobs

// NULL if the journal cannot be written.
Changes *pin_journal_open(const char *tag, Error *error);
// With `has_jobs`, the guardian then does its work. Takes NULL.
void pin_journal_close(Changes *journal, bool has_jobs);
Undo pin_journal_undo;
