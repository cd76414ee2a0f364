// What the readers of workflow formats share.
#pragma once

#include "base/input.h"
#include "format/command.h"

typedef struct {
    WorkflowBuilder builder;
    Workflow *workflow;           // the builder's
    Problems *problems;           // the workflow's
    Input input;                  // the file that the user named, at its start; it is source 0
    const char *folder;           // the working folder, in the user's own spelling
    const char *const *inherited; // NAME=VALUE up to a NULL, from the workflow around it; or NULL
    Text kind;
    Error *error;
} Reading;

// A reader returns -1 with an error if it cannot go on. Otherwise it notes each problem and returns 0.
int wfformat_read(Reading *reading);
int rules_read(Reading *reading); // a Makeflow or a Makefile
int dag_read(Reading *reading);

// A line of the file that the user named.
Place reading_place(const Reading *reading, uint32_t line);
// Whether that file's name matches an extended shell pattern, in any letter case.
bool reading_name_matches(const Reading *reading, const char *pattern);
// Fails once there is no point in reading on: past a limit, or after a great many faults.
int reading_check_progress(Reading *reading);

// Sets the task's kind to `name` less a trailing _ID and digits.
void reading_name_kind(Reading *reading, uint32_t task, const char *name);
// The same, unless its command names a program.
void reading_guess_kind(Reading *reading, uint32_t task, const char *name);

typedef enum {
    NEED_CORES,
    NEED_GPUS,
    NEED_MEMORY_MIB,
    NEED_RETRIES,
} Need;

// Rounds the amount up, and notes one that is negative or too large. NAN changes nothing.
void reading_set_need(Reading *reading, Place place, TaskNeeds *needs, Need need, double amount);
// The length of a task's name less a trailing _ID and digits, which is its kind if nothing else says.
size_t name_kind_length(const char *name);
