#include "service/stored/export.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "format/settings/settings.h"
#include "format/workflow_writer.h"
#include "record/stored.h"
#include "report/draft.h"
#include "report/export/perfetto.h"
#include "report/export/tables.h"
#include "service/stored/report.h"

int export_find_table(const char *name, size_t *table, Error *error)
{
    Text names = {0};
    for (*table = 0; export_table_name(*table) && strcasecmp(export_table_name(*table), name) != 0; ++*table)
        text_add_format(&names, "%s%s", *table ? ", " : "", export_table_name(*table));
    int result = export_table_name(*table)
                     ? 0
                     : error_set(error, ERROR_INPUT, "there is no table '%s'; there are %s", name,
                                 text_string(&names));
    vec_free(&names);
    return result;
}

int export_all_tables(const RunView *view, SheetFormat format, const char *folder, ExportedTables *written,
                      Error *error)
{
    if (mkdir(folder, 0777) < 0 && errno != EEXIST)
        return error_from_errno(error, ERROR_INPUT, "cannot make the folder %s", folder);
    int result = 0;
    for (size_t table = 0; result == 0 && export_table_name(table); table++) {
        const char *name = export_table_name(table);
        char *path = text_format("%s/%s.%s", folder, name, format == SHEET_CSV ? "csv" : "jsonl");
        Output output;
        result = draft_open(&output, path, error);
        if (result == 0) {
            Sheet sheet = {.file = output.file, .format = format};
            result = export_table(view, table, &sheet, error);
            vec_push(&written->list,
                     (ExportedTable){name, arena_copy_text(&written->arena, path), sheet.rows});
            sheet_finish(&sheet);
            result = output_close(&output, result, error);
        }
        free(path);
    }
    return result;
}

typedef struct {
    const RunView *view;
    Workflow *workflow;
    TaskExecution *tasks;
} ExecutionReader;

static int read_execution(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    const ExecutionReader *reader = context;
    uint32_t task = column_index(row, 0), node = column_index(row, 1);
    if (task >= reader->workflow->graph.task_count)
        return -1;
    reader->workflow->runtime_s[task] = column_real(row, 3);
    reader->tasks[task] = (TaskExecution){
        .has_run = true,
        .node = node < reader->view->nodes.count ? node : NO_INDEX,
        .start_us = column_time(row, 2),
        .usage = {column_real(row, 4), column_real(row, 5), column_real(row, 6), column_real(row, 7)},
        .energy_j = isnan(view_energy_j(reader->view)) ? NAN : column_real(row, 8)};
    return 0;
}

static int write_instance(const RunView *view, uint32_t number, Workflow *workflow, FILE *file, Error *error)
{
    Node *nodes = NEW(Node, view->nodes.count);
    for (size_t i = 0; i < view->nodes.count; i++)
        nodes[i] = node_plain(view->nodes.items[i].name, view->nodes.items[i].cores);
    ExecutionReader reader = {view, workflow, NEW(TaskExecution, workflow->graph.task_count)};
    int result =
        stored_rows(view->run, read_execution, &reader, error,
                    "SELECT task, node, start_us, (end_us - start_us) / 1e6, cpu_s, peak_memory_bytes, "
                    "read_bytes, written_bytes, energy_j FROM attempts WHERE workflow = %u AND outcome = %d",
                    number, OUTCOME_SUCCEEDED);
    problems_add(&workflow->problems, PROBLEM_UNSUPPORTED, (Place){0},
                 "it comes from a run's record, which keeps no environments or folders; run the original");
    if (result == 0)
        wfformat_write_run(
            workflow, &(RunExecution){view->summary, nodes, (uint32_t)view->nodes.count, reader.tasks}, file);
    free(reader.tasks);
    free(nodes);
    return result;
}

int export_wfformat(const RunView *view, uint32_t workflow, FILE *file, Error *error)
{
    if (workflow && workflow >= view->workflow_ends.count)
        return error_set(error, ERROR_INPUT, "run %s has no workflow %u; --table workflows lists them",
                         view->summary->run, workflow);
    StoredWorkflow stored;
    if (stored_workflow(view->run, workflow, &stored, error) < 0)
        return -1;
    int result = workflow_task_count(stored.workflow)
                     ? write_instance(view, workflow, stored.workflow, file, error)
                     : error_set(error, ERROR_INPUT, "WfFormat needs a task, and the workflow has none");
    workflow_destroy(stored.workflow);
    priors_free(&stored.priors);
    return result;
}

int export_perfetto(const RunView *view, FILE *file, Error *error)
{
    Settings *settings = report_read_model(view);
    Digest digest;
    int result = digest_make(&digest, view, settings ? &settings->cluster : NULL, error);
    if (result == 0)
        result = perfetto_write(&digest, file, error);
    digest_free(&digest);
    settings_destroy(settings);
    return result;
}

Json *export_requests(const RunView *view, const RequestDialect *dialect, double margin, Text *text,
                      Error *error)
{
    ViewAttempts attempts = {0};
    int result = view_attempts(view, &attempts, error);
    KindTotals kinds = kinds_total(view, &attempts);
    Requests requests = {0};
    Json *json = NULL;
    if (result == 0 && requests_find(&requests, view, &kinds, margin, error) == 0) {
        dialect->write(&requests, text);
        json = requests_to_json(&requests);
    }
    vec_free(&requests.list);
    vec_free(&kinds);
    vec_free(&attempts);
    return json;
}
