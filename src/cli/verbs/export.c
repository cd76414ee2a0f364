#include "service/stored/export.h"

#include <inttypes.h>
#include <string.h>

#include "base/printable.h"
#include "cli/verb.h"
#include "report/draft.h"
#include "report/export/tables.h"

typedef enum {
    FORMAT_CSV,
    FORMAT_JSONL,
    FORMAT_WFFORMAT,
    FORMAT_PERFETTO,
} Format;

static const char *const format_names[] = {"csv", "jsonl", "wfformat", "perfetto"};

static const Option options[] = {
    {"format", 'f', "FORMAT", "csv (the default), jsonl, wfformat or perfetto"},
    {"table", 't', "NAME", "only this table, such as attempts, samples, monitor, analyse, plan or execute"},
    {"workflow", 0, "N", "with wfformat: which of the run's workflows (default: 0, the outermost)"},
    {"requests", 0, "TOOL", "tighter requests for cores and memory, for nextflow, snakemake or condor"},
    {"margin", 0, "PERCENT", "with --requests: the room above the most that was used (default: 20%)"},
    {"output", 'o', "PATH", "a file (default: standard output), or a folder for all tables (wattflow-RUN)"},
    {0},
};

typedef struct {
    Format format;
    const char *path; // NULL for standard output
    bool has_table, as_json;
    size_t table;
    double workflow, margin;
    const RequestDialect *dialect; // or NULL
} Choice;

static bool has_suffix(const char *path, const char *suffix)
{
    return path && text_ends_with(path, suffix);
}

static int choose_format(Choice *choice, const char *name, Error *error)
{
    if (!name && has_suffix(choice->path, ".json"))
        return error_set(error, ERROR_INPUT, "say what %s should hold: --format wfformat, perfetto or jsonl",
                         choice->path);
    if (has_suffix(choice->path, ".xlsx") || has_suffix(choice->path, ".xls") ||
        has_suffix(choice->path, ".ods"))
        return error_set(error, ERROR_INPUT,
                         "spreadsheets open CSV, so give --table NAME and a .csv file, not %s", choice->path);
    name = name ? name : has_suffix(choice->path, ".jsonl") ? "jsonl" : "csv";
    for (choice->format = 0; choice->format < COUNT_OF(format_names); choice->format++)
        if (strcasecmp(name, format_names[choice->format]) == 0)
            return 0;
    return error_set(error, ERROR_INPUT, "--format is csv, jsonl, wfformat or perfetto, and not '%s'", name);
}

static int choose_dialect(Choice *choice, const Arguments *arguments, Error *error)
{
    const char *name = arguments_get(arguments, "requests");
    if (arguments_get(arguments, "format") || arguments_get(arguments, "table"))
        return error_set(error, ERROR_INPUT, "--requests cannot go with --format or --table");
    for (choice->dialect = request_dialects; choice->dialect->name; choice->dialect++)
        if (strcasecmp(strcasecmp(name, "htcondor") == 0 ? "condor" : name, choice->dialect->name) == 0)
            return arguments_quantity(arguments, "margin", QUANTITY_FRACTION, &choice->margin, error);
    return error_set(error, ERROR_INPUT, "--requests is nextflow, snakemake or condor, and not '%s'", name);
}

static int choose(Choice *choice, const Arguments *arguments, Error *error)
{
    const char *path = arguments_get(arguments, "output"), *table = arguments_get(arguments, "table");
    bool has_requests = arguments_get(arguments, "requests");
    *choice = (Choice){.path = path && strcmp(path, "-") == 0 ? NULL : path,
                       .has_table = table,
                       .as_json = arguments->json,
                       .margin = DEFAULT_REQUEST_MARGIN};
    if ((has_requests ? choose_dialect(choice, arguments, error)
                      : choose_format(choice, arguments_get(arguments, "format"), error)) < 0)
        return -1;
    if (!has_requests && arguments_get(arguments, "margin"))
        return error_set(error, ERROR_INPUT, "--margin needs --requests");
    if (choice->format != FORMAT_WFFORMAT && arguments_get(arguments, "workflow"))
        return error_set(error, ERROR_INPUT, "--workflow needs --format wfformat");
    if (choice->format > FORMAT_JSONL && table)
        return error_set(error, ERROR_INPUT, "--table needs --format csv or jsonl");
    if (choice->format <= FORMAT_JSONL && !table && !has_requests && path &&
        (!choice->path || has_suffix(path, ".csv") || has_suffix(path, ".jsonl")))
        return error_set(error, ERROR_INPUT,
                         "all the tables need a folder; for one file, add --table attempts");
    if (table && export_find_table(table, &choice->table, error) < 0)
        return -1;
    return arguments_quantity(arguments, "workflow", QUANTITY_COUNT, &choice->workflow, error);
}

static Json *begin_answer(const RunView *view, const char *path)
{
    Json *json = json_new_map();
    json_set(json, "run", json_new_text(view->summary->run));
    json_set(json, "output", json_new_text(path));
    return json;
}

static void print_tables(const ExportedTables *written, Json *answer, bool as_json)
{
    Json *list = json_set(answer, "tables", json_new_list());
    Text text = {0};
    for (size_t i = 0; i < written->list.count; i++) {
        const ExportedTable *table = &written->list.items[i];
        Json *item = json_append(list, json_new_map());
        json_set(item, "table", json_new_text(table->table));
        json_set(item, "path", json_new_text(table->path));
        json_set(item, "rows", json_new_integer((int64_t)table->rows));
        text_add_format(&text, "%9" PRIu64 " row%c  ", table->rows, table->rows == 1 ? ' ' : 's');
        text_add_printable(&text, table->path);
        text_add_char(&text, '\n');
    }
    fputs(as_json ? "" : text_string(&text), stdout);
    (as_json ? print_json : json_free)(answer);
    vec_free(&text);
}

static int write_folder(const RunView *view, const Choice *choice, Error *error)
{
    char *folder =
        choice->path ? text_format("%s", choice->path) : text_format("wattflow-%s", view->summary->run);
    ExportedTables written = {0};
    int result = export_all_tables(view, choice->format == FORMAT_CSV ? SHEET_CSV : SHEET_JSON_LINES, folder,
                                   &written, error);
    if (result == 0)
        print_tables(&written, begin_answer(view, folder), choice->as_json);
    vec_free(&written.list);
    arena_free(&written.arena);
    free(folder);
    return result;
}

// Under --json, standard output gets the rows inside one document.
static int write_table(const RunView *view, const Choice *choice, FILE *file, Error *error)
{
    bool is_wrapped = choice->as_json && !choice->path;
    Sheet sheet = {.file = file,
                   .format = is_wrapped                     ? SHEET_JSON_ITEMS
                             : choice->format == FORMAT_CSV ? SHEET_CSV
                                                            : SHEET_JSON_LINES};
    fputs(is_wrapped ? "{\"rows\": [\n" : "", file);
    int result = export_table(view, choice->table, &sheet, error);
    sheet_finish(&sheet);
    if (!is_wrapped)
        return result;
    Json *rest = begin_answer(view, NULL);
    json_set(rest, "table", json_new_text(export_table_name(choice->table)));
    if (result < 0) {
        json_set(rest, "error", json_new_text(error->message));
        print_error(error);
    }
    fprintf(file, "],%s\n", json_to_text(rest, false) + strlen("{"));
    json_free(rest);
    return result < 0 ? (int)error->kind : 0;
}

static int write_requests(const RunView *view, const Choice *choice, FILE *file, Json *answer, Error *error)
{
    Text text = {0};
    Json *requests = export_requests(view, choice->dialect, choice->margin, &text, error);
    json_set(answer, "requests", requests);
    json_set(answer, "text", json_new_text(text_string(&text)));
    if (choice->path || !choice->as_json)
        fputs(text_string(&text), file);
    vec_free(&text);
    return requests ? 0 : -1;
}

static int write_file(const RunView *view, const Choice *choice, Error *error)
{
    Output output = {.file = stdout};
    if (choice->path && draft_open(&output, choice->path, error) < 0)
        return -1;
    Json *answer = begin_answer(view, choice->path);
    int result;
    if (choice->dialect)
        result = write_requests(view, choice, output.file, answer, error);
    else if (choice->has_table)
        result = write_table(view, choice, output.file, error);
    else if (choice->format == FORMAT_WFFORMAT)
        result = export_wfformat(view, (uint32_t)choice->workflow, output.file, error);
    else
        result = export_perfetto(view, output.file, error);
    if (choice->path)
        result = output_close(&output, result, error);
    (result == 0 && choice->as_json && (choice->path || choice->dialect) ? print_json : json_free)(answer);
    return result;
}

static int run(const Arguments *arguments, Error *error)
{
    Choice choice;
    if (choose(&choice, arguments, error) < 0)
        return -1;
    RunView view;
    int result = view_open(&view, arguments->operand_count ? arguments->operands[0] : "last", error);
    bool is_one_file = choice.dialect || choice.has_table || choice.format > FORMAT_JSONL;
    if (result == 0)
        result = (is_one_file ? write_file : write_folder)(&view, &choice, error);
    if (result == 0 && choice.format == FORMAT_WFFORMAT && view.workflow_ends.count > 1 &&
        !arguments_get(arguments, "workflow"))
        print_notice("this is the first of the run's %zu workflows; --workflow N gives another",
                     view.workflow_ends.count);
    view_close(&view);
    return result;
}

const Verb verb_export = {
    .name = "export",
    .summary = "write a run as tables, WfFormat, a Perfetto trace or tighter requests",
    .operands = "[RUN]",
    .most_operands = 1,
    .description = "With no option, it writes every table as CSV into a folder.\n" RUN_HELP,
    .example = "wattflow export last --format perfetto -o trace.json",
    .options = {options},
    .run = run,
};
