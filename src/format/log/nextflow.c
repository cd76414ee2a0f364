// Nextflow's trace file. A bare number is in milliseconds or bytes, as `trace.raw` writes them.
#include <string.h>

#include "format/log/readers.h"

typedef struct {
    uint32_t id, name, process, status, exit, host, queue;
    uint32_t submit, start, complete, duration, realtime;
    uint32_t cpu, cpus, memory, peak_rss, rchar, wchar;
} Columns;

bool nextflow_recognise(const TableReader *table)
{
    return table_column(table, "realtime nativeid") != NO_INDEX ||
           (table_column(table, "taskid") != NO_INDEX && table_column(table, "hash") != NO_INDEX);
}

static Columns find_columns(const TableReader *table)
{
    return (Columns){
        table_column(table, "taskid hash"), table_column(table, "name"),     table_column(table, "process"),
        table_column(table, "status"),      table_column(table, "exit"),     table_column(table, "hostname"),
        table_column(table, "queue"),       table_column(table, "submit"),   table_column(table, "start"),
        table_column(table, "complete"),    table_column(table, "duration"), table_column(table, "realtime"),
        table_column(table, "%cpu"),        table_column(table, "cpus"),     table_column(table, "memory"),
        table_column(table, "peakrss"),     table_column(table, "rchar"),    table_column(table, "wchar"),
    };
}

// `duration` runs from the submission to the end, and `realtime` is the script's own time.
static int read_times(TableReader *table, const Columns *columns, LogEntry *entry, Error *error)
{
    Job *job = &entry->job;
    double duration_s;
    if (table_time(table, columns->submit, &job->ready_us, error) < 0 ||
        table_time(table, columns->start, &job->start_us, error) < 0 ||
        table_time(table, columns->complete, &job->end_us, error) < 0 ||
        table_quantity_in(table, columns->duration, QUANTITY_SECONDS, 1e-3, &duration_s, error) < 0 ||
        table_quantity_in(table, columns->realtime, QUANTITY_SECONDS, 1e-3, &entry->seconds, error) < 0)
        return -1;
    int64_t *times[] = {&job->ready_us, &job->start_us, &job->end_us};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        *times[i] = *times[i] == 0 ? NO_TIME : *times[i];
    if (job->end_us == NO_TIME && job->ready_us != NO_TIME && duration_s < 1e9)
        job->end_us = job->ready_us + us_from_seconds(duration_s);
    // Both are rounded, so the start that they give may fall before the submission.
    if (job->start_us == NO_TIME && job->ready_us != NO_TIME && entry->seconds > duration_s)
        job->end_us = NO_TIME;
    if (isnan(entry->seconds) && columns->start == NO_INDEX)
        entry->seconds = duration_s;
    return 0;
}

static int read_row(JobLog *log, TableReader *table, const Columns *columns, Text *kind, Error *error)
{
    LogEntry entry = log_entry((Place){table->path, table->line});
    Usage *usage = &entry.job.usage;
    double share;
    entry.job.exit_status = exit_status_of(table_text(table, columns->exit));
    if (read_times(table, columns, &entry, error) < 0 ||
        table_quantity_in(table, columns->cpu, QUANTITY_FRACTION, 0.01, &share, error) < 0 ||
        table_quantity(table, columns->cpus, QUANTITY_COUNT, &entry.cores, error) < 0 ||
        table_quantity(table, columns->memory, QUANTITY_BYTES, &entry.memory_bytes, error) < 0 ||
        table_quantity(table, columns->peak_rss, QUANTITY_BYTES, &usage->peak_memory_bytes, error) < 0 ||
        table_quantity(table, columns->rchar, QUANTITY_BYTES, &usage->read_bytes, error) < 0 ||
        table_quantity(table, columns->wchar, QUANTITY_BYTES, &usage->written_bytes, error) < 0 ||
        entry_set_status(&entry, table, table_text(table, columns->status), error) < 0)
        return -1;
    entry.has_local_times = table->saw_local_time;
    usage->cpu_s = share * entry.seconds;
    const char *names[] = {table_text(table, columns->name), table_text(table, columns->process),
                           table_text(table, columns->id), "task"};
    for (size_t i = 0; !entry.name; i++)
        entry.name = names[i];
    if (!(entry.kind = names[1])) {
        kind->count = 0;
        text_add_bytes(kind, entry.name, strcspn(entry.name, " "));
        entry.kind = names[0] ? text_string(kind) : "task";
    }
    entry.host = table_text(table, columns->host);
    log->is_shared |= table_text(table, columns->queue) != NULL;
    return job_log_add(log, &entry, error);
}

int nextflow_read(JobLog *log, TableReader *table, Error *error)
{
    Columns columns = find_columns(table);
    if (columns.realtime == NO_INDEX && columns.duration == NO_INDEX && columns.complete == NO_INDEX)
        return table_refuse(table, error, "the trace has none of the fields realtime, duration and complete");
    if (job_log_set_format(log, "nextflow", table->path, error) < 0)
        return -1;
    log->cpu_field = "%cpu";
    log->cores_field = "cpus";
    log->host_field = "hostname";
    if (columns.submit == NO_INDEX && columns.start == NO_INDEX && columns.complete == NO_INDEX) {
        log->clock = CLOCK_NONE;
        notes_add(&log->notes, NOWHERE,
                  "the trace lacks the fields start and complete, so its tasks are put one after another");
    }
    Text kind = {0};
    int more;
    while ((more = table_next(table, error)) > 0 &&
           (more = read_row(log, table, &columns, &kind, error)) == 0)
        continue;
    vec_free(&kind);
    return more;
}
