// Several workflows in one run. Each is a subflow of a frame that holds nothing else, so that each is
// resumed, stopped and recorded as any inner workflow is.
#pragma once

#include "model/workflow/arrival.h"
#include "model/workflow/workflow.h"
#include "service/resume/workplace.h"

// A zeroed Company is a run of one workflow.
typedef struct {
    const Arrivals *arrivals; // borrowed
    Tenants tenants;
    VEC(Workplace) workplaces; // the folders other than the frame's
    Names begun;               // the workflows that had, in the run that this one resumes
} Company;

// The frame's tasks are the arrivals, in order. `list_path` is NULL if they were named one by one.
Workflow *company_frame(const Arrivals *arrivals, const char *list_path, Error *error);
// Holds each workflow's folder against other runs.
int company_take_folders(Company *company, const Workflow *frame, Error *error);
bool company_had_begun(const Company *company, const char *path);
void company_free(Company *company);
// What stands for the workflow's file in the names of checkpoints, when there is no list. Release it with
// free().
char *company_name(const Arrivals *arrivals);
