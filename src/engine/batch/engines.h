// The engines that run tasks as jobs of a batch system.
#pragma once

#include "batch/batch.h"
#include "engine/batch/desk.h"
#include "model/settings.h"

typedef struct {
    DeskSetup desk;
    const char *folder, *workflow_path; // the working folder, and the workflow's file
    bool transfers_files;               // else the nodes see the working folder
    bool any_file_domain;               // they do, whatever the batch system believes
    uint32_t memory_mib_a_core;         // to ask for a task that states none
    bool uses_wrapper;                  // see scripts_use_wrapper()
    OutputKeeper *on_output;            // gets `desk.context`
    // Tells a task from all others of the run, and is the same in the next run. It gets `desk.context`, and
    // may be NULL if no run will reattach.
    uint64_t (*key_of)(void *context, uint32_t workflow, uint32_t task);
    const BatchSurvey *survey; // from the start; borrowed
    const Yaml *slurm;         // of the settings; may be NULL
    bool gives_back;           // nodes of an allocation that are no longer needed
} JobsSetup;

typedef struct {
    const BatchSystem *system; // whose name is the engine's
    // Destroying the engine removes the jobs that are left. If wattflow dies they go on, and can be
    // reattached to.
    Engine *(*create)(const JobsSetup *setup, Error *error);
    // Adds to the workflow's problems whatever the system's file transfer could not carry unchanged. NULL if
    // it transfers no files.
    void (*check_transfers)(Workflow *workflow);
    // Checks the engine's own settings, and takes out of them and the survey the nodes that the workflow's
    // jobs cannot have. May be NULL.
    int (*narrow)(Settings *settings, const Workflow *workflow, BatchSurvey *survey, Error *error);
} BatchEngine;

extern const BatchEngine engine_htcondor, engine_slurm, engine_slurm_steps;

// The engine for a run that names none: steps in a batch script that holds several nodes, or else NULL.
const BatchEngine *batch_engine_implied(void);
// Fails for an unknown name, listing the known ones. Inside an allocation `slurm` means its steps, and
// `sbatch` jobs of their own.
const BatchEngine *batch_engine_find(const char *name, Error *error);
