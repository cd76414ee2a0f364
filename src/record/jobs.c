#include "record/jobs.h"

#include "record/stored.h"

typedef struct {
    JobVisitor *visit;
    void *context;
} Reader;

static int read_job(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    const Reader *reader = context;
    StoredJob job = {column_text(row, 0),  column_text(row, 1), column_text(row, 2),  column_time(row, 3),
                     column_time(row, 4),  column_time(row, 5), column_index(row, 6), column_index(row, 7),
                     column_index(row, 8), column_real(row, 9)};
    if (job.ready_us < 0 || job.end_us < job.start_us || us_to_seconds(job.end_us) > 4e9)
        return -1;
    reader->visit(reader->context, &job);
    return 0;
}

int stored_jobs(StoredRun *run, JobVisitor *visit, void *context, Error *error)
{
    return stored_rows(
        run, read_job, &(Reader){visit, context}, error,
        "SELECT name, user, account, max(0, min(start_us, coalesce(ready_us, submit_us, start_us))) "
        "AS due_us, start_us, end_us, cores, gpus, memory_mib, energy_j FROM attempts "
        "CROSS JOIN tasks USING (workflow, task) WHERE node IS NOT NULL ORDER BY due_us, start_us");
}

static int note_row(void *found, sqlite3_stmt *row, Error *error)
{
    (void)row;
    (void)error;
    *(bool *)found = true;
    return 0;
}

bool stored_is_accounts(StoredRun *run)
{
    bool found = false;
    Error ignored;
    stored_rows(run, note_row, &found, &ignored,
                "SELECT 1 FROM workflows WHERE format IN ('sacct', 'condor_history')");
    return found;
}
