// A workflow as rows of the record. stored_workflow.c reads them back.
#pragma once

#include "model/loop/goal.h"
#include "model/workflow/priors.h"
#include "record/journal.h"

typedef struct {
    uint32_t number;
    uint64_t first_step;
    const Workflow *workflow;
    const Goal *goal;
    const Priors *priors;
    uint32_t type_count;
    bool without_tasks; // their rows have been written already
} WorkflowRows;

int workflow_rows_write(Journal *journal, const WorkflowRows *source, Error *error);
// The columns up to `is_final`. The caller ends the row.
void workflow_rows_begin_task(Bytes *rows, uint32_t workflow, uint32_t task, const char *name,
                              const TaskNeeds *needs);
