#include "record/imported.h"

#include "record/rows.h"
#include "record/stored.h"
#include "record/workflow_rows.h"

enum {
    FRAME_BYTES = 1 << 18
};

static int end_row(Record *record, Error *error)
{
    Journal *journal = record_journal(record);
    row_end(&journal->pending);
    return journal->pending.count < FRAME_BYTES ? 0 : journal_flush(journal, error);
}

int record_imported_task(Record *record, uint32_t task, const char *name, const TaskNeeds *needs,
                         Error *error)
{
    Bytes *rows = &record_journal(record)->pending;
    workflow_rows_begin_task(rows, 0, task, name, needs);
    row_real(rows, NAN);
    for (int list = 0; list < 3; list++)
        row_text(rows, "[]");
    row_integer(rows, 0);
    return end_row(record, error);
}

static void row_time(Bytes *rows, int64_t time_us)
{
    if (time_us == NO_TIME)
        row_real(rows, NAN);
    else
        row_integer(rows, time_us);
}

int record_imported_attempt(Record *record, const ImportedAttempt *attempt, Error *error)
{
    Bytes *rows = &record_journal(record)->pending;
    row_of_attempt(rows, &attempt->end, attempt->attempt, attempt->start_us, NAN, attempt->energy_j);
    row_time(rows, attempt->submit_us);
    row_time(rows, attempt->ready_us);
    row_time(rows, attempt->released_us);
    row_text(rows, attempt->user);
    row_text(rows, attempt->account);
    return end_row(record, error);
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

typedef struct {
    ImportedVisitor *visit;
    void *context;
} Reader;

static int read_attempt(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    const Reader *reader = context;
    ImportedAttempt attempt = {
        .ready_us = sqlite3_column_type(row, 0) == SQLITE_NULL ? NO_TIME : column_time(row, 0),
        .start_us = column_time(row, 1),
        .released_us = column_time(row, 3),
        .end = {.time_us = column_time(row, 2),
                .task = column_index(row, 4),
                .node = column_index(row, 5),
                .code = (uint16_t)column_index(row, 6),
                .usage = {column_real(row, 7), NAN, NAN, NAN}},
    };
    bool is_sound = (attempt.ready_us >= 0 || attempt.ready_us == NO_TIME) &&
                    attempt.ready_us <= attempt.start_us && attempt.start_us >= 0 &&
                    attempt.start_us <= attempt.end.time_us && attempt.end.time_us <= attempt.released_us;
    return is_sound ? reader->visit(reader->context, &attempt) : -1;
}

int stored_imported_attempts(StoredRun *run, ImportedVisitor *visit, void *context, Error *error)
{
    return stored_rows(run, read_attempt, &(Reader){visit, context}, error,
                       "SELECT ready_us, start_us, end_us, released_us, task, node, outcome, cpu_s "
                       "FROM attempts ORDER BY start_us, end_us");
}
