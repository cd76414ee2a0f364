// The record of a run that another tool made. Its tasks come one at a time, since there may be more of them
// than memory holds, and their joules come from the importer and not from a ledger.
#pragma once

#include "base/dates.h"
#include "record/journal.h"
#include "record/record.h"
#include "record/store.h"

// Times are from the start of the run.
typedef struct {
    uint32_t attempt;
    int64_t submit_us, ready_us; // may be NO_TIME
    int64_t start_us, released_us;
    Observation end;
    double energy_j;
    const char *user, *account; // may be NULL
} ImportedAttempt;

// When the other tool began the run; 0 if that is not known.
void record_set_date(Record *record, int64_t began_unix_us);
Journal *record_journal(Record *record);

int record_imported_task(Record *record, uint32_t task, const char *name, const TaskNeeds *needs,
                         Error *error);
int record_imported_attempt(Record *record, const ImportedAttempt *attempt, Error *error);
void record_imported_node(Record *record, uint32_t node, const Account *account);
// After the last task. If they were given one by one, the workflow needs only their number and their kinds.
int record_imported_workflow(Record *record, const Workflow *workflow, bool has_tasks, Error *error);

// Returns 0 to go on, or -1 if the attempt cannot be right.
typedef int ImportedVisitor(void *context, const ImportedAttempt *attempt);
// In order of start. It gives their times, task, node, outcome and CPU time.
int stored_imported_attempts(StoredRun *run, ImportedVisitor *visit, void *context, Error *error);
