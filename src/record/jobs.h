// The jobs of an imported run, as a batch system's customers saw them.
#pragma once

#include "record/store.h"

// Times are from the start of the run. Texts last for the call, and are "" where the log had none.
typedef struct {
    const char *name, *user, *account;
    int64_t ready_us, start_us, end_us;
    uint32_t cores, gpus, memory_mib;
    double energy_j; // NAN if unknown
} StoredJob;

typedef void JobVisitor(void *context, const StoredJob *job);

// Each that ran on a node, in the order that they became ready.
int stored_jobs(StoredRun *run, JobVisitor *visit, void *context, Error *error);
// Whether the run was imported from a batch system's accounts, which tell of many people's jobs.
bool stored_is_accounts(StoredRun *run);
