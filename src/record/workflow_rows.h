// A workflow as rows of the record. stored_workflow.c reads them back.
#pragma once

#include "model/goal.h"
#include "model/priors.h"
#include "record/journal.h"

typedef struct {
    uint32_t number;
    uint64_t first_step;
    const Workflow *workflow;
    const Goal *goal;
    const Priors *priors;
    uint32_t type_count;
} WorkflowRows;

int workflow_rows_write(Journal *journal, const WorkflowRows *source, Error *error);
