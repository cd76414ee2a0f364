// Finds what would go wrong with a workflow, before it runs. Checking runs nothing.
#pragma once

#include "model/pool/cluster.h"
#include "model/workflow/workflow.h"
#include "service/pool/fit.h"

// Adds to the workflow's problems: tasks that need more than any one node has, missing programs and inputs,
// files with two writers, and the same in the workflows inside it.
void check_workflow(Workflow *workflow, const Cluster *cluster);

typedef struct {
    const char *path;
    const char *cluster_path; // NULL to look in the usual places
    uint32_t jobs;            // as for a run
    EngineChoice engine;
} CheckRequest;

// The workflow with all its problems; NULL if it or the settings cannot be read.
Workflow *check_file(const CheckRequest *request, Error *error);
