// The engines that run tasks as jobs of a batch system.
#pragma once

#include "batch/batch.h"
#include "engine/batch/desk.h"

typedef struct {
    DeskSetup desk;
    const char *folder, *workflow_path; // the working folder, and the workflow's file
    bool transfers_files;               // else the nodes see the working folder
    bool any_file_domain;               // they do, whatever the batch system believes
    uint32_t memory_mib_a_core;         // to ask for a task that states none
    bool uses_wrapper;                  // see scripts_use_wrapper()
    OutputKeeper *on_output;            // gets `desk.context`
} JobsSetup;

typedef struct {
    const BatchSystem *system; // whose name is the engine's
    // Destroying the engine removes the jobs that are left. If wattflow dies they go on, and can be
    // reattached to.
    Engine *(*create)(const JobsSetup *setup, Error *error);
    // Adds to the workflow's problems whatever the system's file transfer could not carry unchanged. NULL if
    // it transfers no files.
    void (*check_transfers)(Workflow *workflow);
} BatchEngine;

extern const BatchEngine engine_htcondor;

// Fails for an unknown name, listing the known ones.
const BatchEngine *batch_engine_find(const char *name, Error *error);
