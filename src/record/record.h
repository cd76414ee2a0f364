// Writes a run's record. Each call appends to the journal, and has survived a kill -9 once it returns. A
// thread fills the SQLite file from the journal. docs/reference/record.md describes both.
#pragma once

#include "model/energy/components.h"
#include "model/loop/decision.h"
#include "model/summary.h"
#include "model/workflow/priors.h"

typedef struct Record Record;

typedef struct {
    const char *verb;       // "run", "simulate", "measure", ...
    const char *name;       // of the workflow, or the command
    const Cluster *cluster; // borrowed
    const Ledger *ledger;   // borrowed; gives attempts and nodes their joules. May be NULL
} RecordStart;

// Readings of one channel of a meter. A missing one is NAN.
typedef struct {
    uint32_t node;
    const char *channel; // such as "package-0"
    const char *unit;    // such as "W"
    const int64_t *times_us;
    const double *values;
    size_t count;
} SampleBlock;

// A piece of what a task's latest attempt printed.
typedef struct {
    uint32_t workflow, task;
    int stream; // 1 or 2
    const char *bytes;
    size_t length;
} TaskOutput;

// Makes the run's folder.
Record *record_create(const RecordStart *start, Error *error);
// For a record that was made with no nodes and has no workflow yet: it begins now, with these.
void record_begin(Record *record, const Cluster *cluster, const Ledger *ledger);
void record_destroy(Record *record);
// Destroys a record that has been given nothing yet, and removes its folder.
void record_discard(Record *record);
const char *record_id(const Record *record);
const char *record_folder(const Record *record);

// Named facts about the run, such as its settings. They are written with whatever comes next.
void record_text(Record *record, const char *name, const char *text);
void record_number(Record *record, const char *name, double number);

// Workflows are numbered in order, and arrive with the next step. `priors` may be NULL. Where steps have
// decisions, the workflow is borrowed until its ACTION_FINISH.
int record_workflow(Record *record, const Workflow *workflow, const Goal *goal, const Priors *priors,
                    Error *error);
// Forgets its single tasks, once it has finished.
void record_close_workflow(Record *record, uint32_t workflow);
// Says that the next workflow is what this task stands for.
void record_outer_task(Record *record, uint32_t workflow, uint32_t task);
// Call it after the ledger has seen the observations. `decisions` is NULL where there is no controller.
int record_step(Record *record, int64_t now_us, const Observations *seen, const Decisions *decisions,
                Error *error);
int record_output(Record *record, const TaskOutput *output, Error *error);
int record_samples(Record *record, const SampleBlock *block, Error *error);
// How long the run will still take, or NAN. `status` shows it from the next record_progress() on.
void record_forecast(Record *record, double left_s);
// These two are written with whatever comes next. The first replaces the joules of an attempt that has ended.
void record_settled(Record *record, const SettledAttempt *attempt);
void record_components(Record *record, const ComponentTotals *components);
// The totals so far, about once a second: listings show them, and they make the run's coarse timeline.
int record_progress(Record *record, const Summary *summary, Error *error);
// The final totals. It fills in `run` and `began_unix_us`, and waits for the SQLite file.
int record_finish(Record *record, Summary *summary, Error *error);
