// A table with a row for each job, under whichever usual headings.
#include <string.h>

#include "format/log/readers.h"

typedef struct {
    uint32_t name, id, kind, host, ready, start, end, released, seconds;
    uint32_t cores, gpus, memory, peak_memory, cpu_s, cpu_share, status, exit, user, account;
} Columns;

static Columns find_columns(const TableReader *table)
{
    return (Columns){
        .name = table_column(table, "name task taskname job jobname"),
        .id = table_column(table, "id taskid jobid"),
        .kind = table_column(table, "kind category transformation process rule type"),
        .host = table_column(table, "node nodename nodeip host hostname machine worker server"),
        .ready = table_column(table, "ready submit submitted submittime submittedat queued"),
        .start = table_column(table, "start started starttime startedat begin begintime execute"),
        .end = table_column(table, "end ended endtime endedat finish finished finishtime finishedat stop "
                                   "stoptime complete completed jobterminated"),
        .released = table_column(table, "released postscriptsuccess postscriptterminated"),
        .seconds = table_column(table, "runtime duration elapsed walltime seconds exectime"),
        .cores = table_column(table, "cores cpus ncpus ncores threads"),
        .gpus = table_column(table, "gpus"),
        .memory = table_column(table, "memory mem"),
        .peak_memory = table_column(table, "peakmemory peakrss maxrss"),
        .cpu_s = table_column(table, "cputime cpuseconds"),
        .cpu_share = table_column(table, "%cpu cpu% cpupercent"),
        .status = table_column(table, "status state outcome result"),
        .exit = table_column(table, "exit exitcode exitstatus"),
        .user = table_column(table, "user username owner"),
        .account = table_column(table, "account project group"),
    };
}

// "cpu_s" is a time, while "CPUs" is a count.
static void tell_cpu_columns_apart(const TableReader *table, Columns *columns)
{
    uint32_t cpu = table_column(table, "cpu");
    if (table_column_has_unit(table, cpu, QUANTITY_SECONDS))
        columns->cpu_s = cpu;
    else if (table_column_has_unit(table, cpu, QUANTITY_FRACTION))
        columns->cpu_share = cpu;
    else if (columns->cores == NO_INDEX)
        columns->cores = cpu;
    if (columns->cores == columns->cpu_s)
        columns->cores = table_column(table, "ncpus ncores threads");
}

static int read_figures(TableReader *table, const Columns *columns, LogEntry *entry, Error *error)
{
    Job *job = &entry->job;
    double share;
    if (table_time(table, columns->ready, &job->ready_us, error) < 0 ||
        table_time(table, columns->start, &job->start_us, error) < 0 ||
        table_time(table, columns->end, &job->end_us, error) < 0 ||
        table_time(table, columns->released, &job->released_us, error) < 0 ||
        table_quantity(table, columns->seconds, QUANTITY_SECONDS, &entry->seconds, error) < 0 ||
        table_quantity(table, columns->cores, QUANTITY_NUMBER, &entry->cores, error) < 0 ||
        table_quantity(table, columns->gpus, QUANTITY_NUMBER, &entry->gpus, error) < 0 ||
        table_quantity(table, columns->memory, QUANTITY_BYTES, &entry->memory_bytes, error) < 0 ||
        table_quantity(table, columns->peak_memory, QUANTITY_BYTES, &job->usage.peak_memory_bytes, error) <
            0 ||
        table_quantity(table, columns->cpu_s, QUANTITY_SECONDS, &job->usage.cpu_s, error) < 0 ||
        table_quantity_in(table, columns->cpu_share, QUANTITY_FRACTION, 0.01, &share, error) < 0)
        return -1;
    if (entry->cores < 0 || entry->gpus < 0)
        return table_refuse(table, error, "a job cannot have fewer than no cores or GPUs");
    bool has_both = job->start_us != NO_TIME && job->end_us != NO_TIME;
    if (isnan(job->usage.cpu_s))
        job->usage.cpu_s = share * (has_both ? us_to_seconds(job->end_us - job->start_us) : entry->seconds);
    job->exit_status = exit_status_of(table_text(table, columns->exit));
    return entry_set_status(entry, table, table_text(table, columns->status), error);
}

static int read_row(JobLog *log, TableReader *table, const Columns *columns, Text *name, Error *error)
{
    LogEntry entry = log_entry((Place){table->path, table->line});
    if (read_figures(table, columns, &entry, error) < 0)
        return -1;
    entry.has_local_times = table->saw_local_time;
    const char *title = table_text(table, columns->name), *id = table_text(table, columns->id);
    if (title && entry.job.start_us == NO_TIME && strcasecmp(title, "dagman") == 0) {
        notes_add(&log->notes, entry.place, "this row is DAGMan itself, not one of its jobs");
        log->has_open_end = true;
        return 0;
    }
    text_set(name, title ? title : "");
    text_add(name, title && id ? "_" : "");
    text_add(name, id ? id : "");
    if (name->count == 0)
        text_add_format(name, "line %u", table->line);
    entry.name = text_string(name);
    entry.kind = table_text(table, columns->kind);
    if (!entry.kind && (id || !title))
        entry.kind = title ? title : "job";
    entry.host = table_text(table, columns->host);
    entry.user = table_text(table, columns->user);
    entry.account = table_text(table, columns->account);
    return job_log_add(log, &entry, error);
}

int job_table_read(JobLog *log, TableReader *table, Error *error)
{
    Columns columns = find_columns(table);
    tell_cpu_columns_apart(table, &columns);
    if (columns.seconds == NO_INDEX && (columns.start == NO_INDEX || columns.end == NO_INDEX))
        return table_refuse(
            table, error,
            "this is no log that wattflow knows; a table of jobs needs the columns 'start' and "
            "'end', or 'runtime', and a meter's log goes after --power");
    if (job_log_set_format(log, "table", table->path, error) < 0)
        return -1;
    log->cpu_field = "cpu_time";
    log->cores_field = "cores";
    log->host_field = "node";
    if (columns.start == NO_INDEX && columns.end == NO_INDEX && columns.ready == NO_INDEX) {
        log->clock = CLOCK_NONE;
        notes_add(&log->notes, NOWHERE,
                  "the table has only durations, so its jobs are put one after another");
    }
    Text name = {0};
    int more;
    while ((more = table_next(table, error)) > 0 &&
           (more = read_row(log, table, &columns, &name, error)) == 0)
        continue;
    vec_free(&name);
    return more;
}
