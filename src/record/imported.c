#include "record/imported.h"

#include "record/rows.h"
#include "record/workflow_rows.h"

void record_imported_task(Record *record, uint32_t task, const char *name, const TaskNeeds *needs)
{
    Bytes *rows = &record_journal(record)->pending;
    workflow_rows_begin_task(rows, 0, task, name, needs);
    row_real(rows, NAN);
    for (int list = 0; list < 3; list++)
        row_text(rows, "[]");
    row_integer(rows, 0);
    row_end(rows);
}

static void row_time(Bytes *rows, int64_t time_us)
{
    if (time_us == NO_TIME)
        row_real(rows, NAN);
    else
        row_integer(rows, time_us);
}

void record_imported_attempt(Record *record, const ImportedAttempt *attempt)
{
    Bytes *rows = &record_journal(record)->pending;
    row_of_attempt(rows, &attempt->end, attempt->attempt, attempt->start_us, NAN, attempt->energy_j);
    row_time(rows, attempt->submit_us);
    row_time(rows, attempt->ready_us);
    row_time(rows, attempt->released_us);
    row_text(rows, attempt->user);
    row_text(rows, attempt->account);
    row_end(rows);
}

void record_imported_node(Record *record, uint32_t node, const Account *account)
{
    row_of_node_energy(&record_journal(record)->pending, node, account);
}

int record_imported_workflow(Record *record, const Workflow *workflow, bool has_tasks, Error *error)
{
    WorkflowRows source = {
        .workflow = workflow, .goal = &GOAL_UNSTATED, .priors = &(Priors){0}, .without_tasks = !has_tasks};
    return workflow_rows_write(record_journal(record), &source, error);
}
