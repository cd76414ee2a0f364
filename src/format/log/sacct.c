// The output of Slurm's sacct. A step's row adds nothing to its job but the peak of memory.
#include <string.h>

#include "format/log/readers.h"

typedef struct {
    uint32_t id, name, state, exit, nodes, eligible, start, end, elapsed;
    uint32_t cpus, total_cpu, memory, max_rss, energy, resources, submit, user, account;
} Columns;

typedef struct {
    JobLog *log;
    TableReader *table;
    Columns columns;
    LogEntry held; // the last job, until its steps have passed; its name is NULL if there is none
    Text id, kind, nodes, user, account;
} Reader;

bool sacct_recognise(const TableReader *table)
{
    return table_column(table, "jobid jobidraw") != NO_INDEX &&
           table_column(table, "alloccpus nodelist totalcpu alloctres partition elapsedraw consumedenergy "
                               "consumedenergyraw maxrss reqmem") != NO_INDEX;
}

static Columns find_columns(const TableReader *table)
{
    return (Columns){
        table_column(table, "jobid jobidraw"),
        table_column(table, "jobname"),
        table_column(table, "state"),
        table_column(table, "exitcode"),
        table_column(table, "nodelist"),
        table_column(table, "eligible"),
        table_column(table, "start"),
        table_column(table, "end"),
        table_column(table, "elapsedraw elapsed"),
        table_column(table, "alloccpus ncpus reqcpus"),
        table_column(table, "totalcpu"),
        table_column(table, "reqmem"),
        table_column(table, "maxrss"),
        table_column(table, "consumedenergyraw consumedenergy"),
        table_column(table, "alloctres"),
        table_column(table, "submit"),
        table_column(table, "user"),
        table_column(table, "account"),
    };
}

// [DAYS-][HOURS:]MINUTES:SECONDS
static int read_duration(TableReader *table, uint32_t column, double *seconds, Error *error)
{
    const char *text = table_text(table, column), *colon = text ? strchr(text, ':') : NULL;
    if (!colon || strchr(colon + 1, ':') || strchr(text, '-'))
        return table_quantity(table, column, QUANTITY_SECONDS, seconds, error);
    char full[64];
    snprintf(full, sizeof full, "0:%s", text);
    return units_parse(full, QUANTITY_SECONDS, seconds, error) < 0
               ? table_refuse(table, error, "'%.60s' is not a duration, such as 01:30.500", text)
               : 0;
}

// Joules, where K is 1,000. Zero is what Slurm writes without a meter.
static int read_energy(TableReader *table, uint32_t column, double *joules, Error *error)
{
    const char *text = table_text(table, column), *prefixes = "KMGT";
    const char *prefix = text ? strchr(prefixes, text[strlen(text) - 1]) : NULL;
    if (prefix)
        *joules = strtod(text, NULL) * pow(1000, (double)(prefix - prefixes + 1));
    else if (table_quantity(table, column, QUANTITY_JOULES, joules, error) < 0)
        return -1;
    // Slurm's mark for "no value" is near 2^64.
    *joules = *joules > 0 && *joules < 1e18 ? *joules : NAN;
    return 0;
}

// Such as 16G, or 4000Mc for each CPU.
static double requested_bytes(const char *text, double cores)
{
    char size[32];
    double bytes = NAN;
    Error ignored;
    snprintf(size, sizeof size, "%.*s", text ? (int)strcspn(text, "cn?") : 0, text ? text : "");
    units_parse(size, QUANTITY_BYTES, &bytes, &ignored);
    return text && strchr(text, 'c') ? bytes * cores : bytes;
}

// From a list such as billing=4,cpu=4,gres/gpu=1.
static double resource_count(const char *list, const char *name)
{
    const char *found = list ? strstr(list, name) : NULL;
    return found ? strtod(found + strlen(name), NULL) : NAN;
}

static const char *hold_text(Text *held, const char *text)
{
    return text ? text_set(held, text) : NULL;
}

static int read_job(Reader *reader, const char *id, Error *error)
{
    TableReader *table = reader->table;
    const Columns *columns = &reader->columns;
    LogEntry *entry = &reader->held;
    *entry = log_entry((Place){table->path, table->line});
    Job *job = &entry->job;
    job->exit_status = exit_status_of(table_text(table, columns->exit));
    // A job may be submitted long before the jobs that it depends on, so only Eligible says when it was
    // ready.
    if (table_time(table, columns->submit, &job->submit_us, error) < 0 ||
        table_time(table, columns->eligible, &job->ready_us, error) < 0 ||
        table_time(table, columns->start, &job->start_us, error) < 0 ||
        table_time(table, columns->end, &job->end_us, error) < 0 ||
        read_duration(table, columns->elapsed, &entry->seconds, error) < 0 ||
        read_duration(table, columns->total_cpu, &job->usage.cpu_s, error) < 0 ||
        table_quantity(table, columns->cpus, QUANTITY_COUNT, &entry->cores, error) < 0 ||
        table_quantity(table, columns->max_rss, QUANTITY_BYTES, &job->usage.peak_memory_bytes, error) < 0 ||
        read_energy(table, columns->energy, &job->billed_j, error) < 0 ||
        entry_set_status(entry, table, table_text(table, columns->state), error) < 0)
        return -1;
    entry->has_local_times = table->saw_local_time;
    const char *resources = table_text(table, columns->resources), *nodes = table_text(table, columns->nodes);
    if (nodes && nodes[strlen(nodes) - 1] == '+')
        return table_refuse(table, error, "sacct has cut the node list '%s' short; give it --parsable2",
                            nodes);
    if ((nodes && strcmp(nodes, "None assigned") == 0) ||
        (job->start_us == NO_TIME && columns->start != NO_INDEX))
        job->state = JOB_NOT_RUN;
    // CPU time is added up only as steps end, and not at all with `sacct -X`.
    if (job->usage.cpu_s == 0 || job->state == JOB_RUNNING)
        job->usage.cpu_s = NAN;
    if (isnan(entry->cores))
        entry->cores = resource_count(resources, "cpu=");
    entry->gpus = resource_count(resources, "gres/gpu=");
    entry->memory_bytes = requested_bytes(table_text(table, columns->memory), entry->cores);
    entry->name = hold_text(&reader->id, id);
    entry->kind = hold_text(&reader->kind, table_text(table, columns->name));
    entry->kind = entry->kind ? entry->kind : "job";
    entry->host = hold_text(&reader->nodes, nodes);
    entry->user = hold_text(&reader->user, table_text(table, columns->user));
    entry->account = hold_text(&reader->account, table_text(table, columns->account));
    return 0;
}

static int read_step(Reader *reader, const char *id, size_t job_length, Error *error)
{
    const char *held = reader->held.name;
    double bytes, *peak = &reader->held.job.usage.peak_memory_bytes;
    if (table_quantity(reader->table, reader->columns.max_rss, QUANTITY_BYTES, &bytes, error) < 0)
        return -1;
    if (held && strlen(held) == job_length && strncmp(held, id, job_length) == 0)
        *peak = fmax(*peak, bytes);
    else
        notes_add(&reader->log->notes, (Place){reader->table->path, reader->table->line},
                  "the step %s does not follow its job, and is left out", id);
    return 0;
}

static int add_held(Reader *reader, Error *error)
{
    return reader->held.name ? job_log_add(reader->log, &reader->held, error) : 0;
}

static int read_row(Reader *reader, Error *error)
{
    const char *id = table_text(reader->table, reader->columns.id);
    if (!id)
        return table_refuse(reader->table, error, "the row has no JobID");
    size_t job_length = strcspn(id, ".");
    if (id[job_length])
        return read_step(reader, id, job_length, error);
    // A step would pass for a job. Only tasks of an array that still wait, such as 7_[1-+, have no steps.
    if (id[job_length - 1] == '+' && !strchr(id, '['))
        return table_refuse(reader->table, error, "sacct has cut the JobID '%s' short; give it --parsable2",
                            id);
    return add_held(reader, error) < 0 ? -1 : read_job(reader, id, error);
}

int sacct_read(JobLog *log, TableReader *table, Error *error)
{
    Reader reader = {.log = log, .table = table, .columns = find_columns(table)};
    const Columns *columns = &reader.columns;
    if (columns->elapsed == NO_INDEX && (columns->start == NO_INDEX || columns->end == NO_INDEX))
        return table_refuse(
            table, error,
            "the jobs have no times; run sacct --parsable2 --format=JobID,JobName,User,Account,State,"
            "ExitCode,Submit,Eligible,Start,End,NodeList,AllocTRES,TotalCPU,ReqMem,MaxRSS,"
            "ConsumedEnergyRaw");
    if (job_log_set_format(log, "sacct", table->path, error) < 0)
        return -1;
    log->cpu_field = "TotalCPU";
    log->cores_field = "AllocCPUS";
    log->host_field = "NodeList";
    log->is_shared = true;
    // sacct quotes nothing, so a quote is part of a job's name.
    table->quotes_are_text = table->separator == '|' && !table->header_has_quotes;
    if (columns->start == NO_INDEX && columns->end == NO_INDEX && columns->eligible == NO_INDEX) {
        log->clock = CLOCK_NONE;
        notes_add(&log->notes, NOWHERE, "there is no Start or End, so the jobs are put one after another");
    }
    int more;
    while ((more = table_next(table, error)) > 0 && (more = read_row(&reader, error)) == 0)
        continue;
    more = more < 0 ? -1 : add_held(&reader, error);
    vec_free(&reader.id);
    vec_free(&reader.kind);
    vec_free(&reader.nodes);
    vec_free(&reader.user);
    vec_free(&reader.account);
    return more;
}
