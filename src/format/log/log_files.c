// Tells the formats of logs apart, and finds the DAG that belongs to an event log.
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "format/log/readers.h"
#include "format/workflow_reader.h"
#include "model/condor_log.h"

#define NODES_LOG ".nodes.log"

// The length of the path without that ending, or 0 if it has another.
static int stem_length(const char *path, const char *ending)
{
    size_t length = strlen(path), wanted = strlen(ending);
    return length > wanted && strcmp(path + length - wanted, ending) == 0 ? (int)(length - wanted) : 0;
}

static int read_table(JobLog *log, TableReader *table, Error *error)
{
    if (snakemake_is_benchmark(table))
        return 1;
    table->may_be_cut = true;
    int result = nextflow_recognise(table)               ? nextflow_read(log, table, error)
                 : sacct_recognise(table)                ? sacct_read(log, table, error)
                 : condor_history_recognise_table(table) ? condor_history_read(log, NULL, table, error)
                                                         : job_table_read(log, table, error);
    notes_on_table_end(&log->notes, table);
    if (table->saw_local_time && log->clock == CLOCK_ZONED)
        log->clock = CLOCK_LOCAL;
    return result;
}

static bool begins_inside_event(const char *start)
{
    const char *end = text_starts_with(start, "...") ? start : strstr(start, "\n...");
    return end && condor_log_begins_event(end + strspn(end, ".\r\n"));
}

// Returns 1 for what is Snakemake's, since that is read all together.
static int read_file(JobLog *log, const char *path, Error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return 1;
    Input input;
    int result = input_open(&input, path, error);
    const char *start = result == 0 ? input.at + strspn(input.at, " \t\r\n") : "";
    if (condor_log_begins_event(start)) {
        result = condor_jobs_read(log, &input, error);
    } else if (strstr(start, "\"EventTypeNumber\"")) {
        result = error_set(error, ERROR_INPUT,
                           "%s is an event log in XML or JSON, and only the usual text form is read; "
                           "condor_history -long has the same jobs",
                           path);
    } else if (*start == '{' && strstr(start, "\"meta\"") && strcasestr(start, "\"slurm\"")) {
        result = error_set(error, ERROR_INPUT,
                           "%s is sacct's JSON, which is not read; run sacct with --parsable2", path);
    } else if (condor_history_recognise(start)) {
        result = condor_history_read(log, &input, NULL, error);
    } else if (begins_inside_event(start)) {
        result = error_set(
            error, ERROR_INPUT,
            "%s:1: this HTCondor log begins inside an event; remove all up to its first '...' line", path);
    } else if (text_starts_with(start, "ID ") && strstr(start, " RUN_TIME ")) {
        result =
            error_set(error, ERROR_INPUT, "%s names no hosts or starts; run condor_history with -long", path);
    } else if (*start == '{') {
        result = instance_read(log, &input, error);
    } else if (result == 0) {
        TableReader table;
        result = table_adopt(&table, &input, error) < 0 ? -1 : read_table(log, &table, error);
        table_close(&table);
    }
    input_close(&input);
    return result;
}

// DAGMan writes X.dag.nodes.log, and Pegasus X.log.
static char *find_beside(const char *path, const char *const endings[2][2])
{
    for (size_t i = 0; i < 2; i++) {
        int length = stem_length(path, endings[i][0]);
        char *found = text_format("%.*s%s", length, path, endings[i][1]);
        if (length && access(found, F_OK) == 0)
            return found;
        free(found);
    }
    return NULL;
}

static int read_log_of_dag(JobLog *log, const char *dag, Error *error)
{
    char *path = find_beside(dag, (const char *const[2][2]){{".dag", ".dag" NODES_LOG}, {".dag", ".log"}});
    int result =
        path ? read_file(log, path, error)
             : error_set(error, ERROR_INPUT, "there is no %s" NODES_LOG "; name the event log too", dag);
    free(path);
    return result;
}

static void read_dag_of_log(JobLog *log, const char *path)
{
    char *dag = find_beside(path, (const char *const[2][2]){{".dag" NODES_LOG, ".dag"}, {".log", ".dag"}});
    Error cause;
    if (dag && !(log->workflow = workflow_read(dag, &cause)))
        notes_add(&log->notes, NOWHERE, "the DAG beside the log is not used: %s", cause.message);
    free(dag);
}

static int read_files(JobLog *log, const char *const *paths, size_t count, Error *error)
{
    const char *dag = NULL;
    for (size_t i = 0; i < count; i++) {
        int result = 0;
        if (stem_length(paths[i], ".dag") && !dag)
            dag = paths[i];
        else if ((result = read_file(log, paths[i], error)) != 0)
            return result < 0 ? -1 : snakemake_read(log, paths + i, count - i, error);
    }
    if (dag && count == 1 && read_log_of_dag(log, dag, error) < 0)
        return -1;
    if (dag && !log->workflow)
        return (log->workflow = workflow_read(dag, error)) ? 0 : -1;
    if (!log->workflow && strcmp(log->format, "htcondor") == 0)
        read_dag_of_log(log, paths[0]);
    return 0;
}

// Edges are of use only if they cover every job.
static int check_workflow(JobLog *log, Error *error)
{
    Job job;
    const char *name;
    int more = job_log_rewind(log, error);
    while (more >= 0 && log->workflow && (more = job_log_next(log, &job, &name, error)) > 0) {
        uint32_t task = names_find(&log->workflow->task_names, name);
        if (task != NO_INDEX && log->workflow->graph.needs[task].role != ROLE_JOIN)
            continue;
        notes_add(&log->notes, NOWHERE, "%s has no node '%s', so its edges are not used", log->workflow->name,
                  name);
        workflow_destroy(log->workflow);
        log->workflow = NULL;
    }
    return more < 0 ? -1 : 0;
}

int job_log_read(JobLog *log, const char *const *paths, size_t count, Error *error)
{
    size_t dags = 0;
    for (size_t i = 0; i < count; i++)
        dags += stem_length(paths[i], ".dag") > 0;
    *log = (JobLog){.first_us = NO_TIME, .last_us = NO_TIME, .has_several_files = count > dags + 1};
    if (condor_jobs_close(log, read_files(log, paths, count, error), error) < 0)
        return -1;
    if (log->count == 0)
        return error_set(error, ERROR_INPUT, "%s holds no jobs%s%s", paths[0], log->notes.count ? ": " : "",
                         log->notes.count ? log->notes.items[0].text : "");
    if (log->first_us == NO_TIME)
        log->first_us = log->last_us = 0;
    if (log->first_us < EARLIEST_DATE_US && log->clock != CLOCK_YEARLESS)
        log->clock = CLOCK_NONE;
    if (log->first_us < EARLIEST_DATE_US && log->last_us > 10 * EARLIEST_DATE_US)
        return error_set(error, ERROR_INPUT, "the times in %s run from %s to %s, so some are not dates",
                         paths[0], date_show(log->first_us).text, date_show(log->last_us).text);
    job_log_tell_gaps(log);
    return check_workflow(log, error);
}
