// What the readers of workflow formats share.
#pragma once

#include "base/input.h"
#include "base/text.h"
#include "model/workflow_builder.h"

typedef struct {
    WorkflowBuilder builder;
    Workflow *workflow; // the builder's
    Problems *problems; // the workflow's
    Input input;        // the file that the user named, at its start; it is source 0
    Error *error;
} Reading;

// A reader returns -1 with an error if it cannot go on. Otherwise it notes each problem and returns 0.
int wfformat_read(Reading *reading);

// A line of the file that the user named.
Place reading_place(const Reading *reading, uint32_t line);
// Fails once there is no point in reading on: past a limit, or after a great many faults.
int reading_check_progress(Reading *reading);

typedef enum {
    NEED_CORES,
    NEED_GPUS,
    NEED_MEMORY_MIB,
    NEED_RETRIES,
} Need;

// Rounds the amount up, and notes one that is negative or too large. NAN changes nothing.
void reading_set_need(Reading *reading, Place place, TaskNeeds *needs, Need need, double amount);
