// The record's own tables go out by their columns' names, so that a new table or column needs nothing here.
#include "report/export/tables.h"

#include <string.h>

#include "base/json/json.h"
#include "base/text.h"
#include "record/rows.h"
#include "record/samples.h"
#include "record/stored.h"
#include "report/attempt.h"
#include "report/export/loop_tables.h"
#include "report/export/subjects.h"

typedef enum {
    CELL_PLAIN,
    CELL_TIME,
    CELL_JOULES,
    CELL_TASK, // follows its workflow
    CELL_NODE,
    CELL_LIST,
    CELL_COMMAND, // follows the count of its words
    CELL_OUTCOME,
    CELL_BASIS,
    CELL_ROLE,
    CELL_STATE,
} CellKind;

typedef struct {
    const RunView *view;
    Sheet *sheet;
    VEC(CellKind) cells;
    int basis_column; // or -1
    Indices list;
    Text text;
} Query;

static CellKind kind_of_column(const char *table, const char *name)
{
    static const struct {
        const char *table, *name; // in any table, if that is NULL
        CellKind kind;
    } known[] = {
        {"nodes", "node", CELL_PLAIN},      {NULL, "node", CELL_NODE},       {NULL, "task", CELL_TASK},
        {"tasks", "parents", CELL_LIST},    {"tasks", "inputs", CELL_LIST},  {"tasks", "outputs", CELL_LIST},
        {"tasks", "command", CELL_COMMAND}, {"tasks", "role", CELL_ROLE},    {NULL, "outcome", CELL_OUTCOME},
        {NULL, "basis", CELL_BASIS},        {"totals", "state", CELL_STATE}, {NULL, "budget_j", CELL_PLAIN},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if ((!known[i].table || strcmp(known[i].table, table) == 0) && strcmp(known[i].name, name) == 0)
            return known[i].kind;
    if (text_ends_with(name, "_us") && !text_ends_with(name, "_unix_us"))
        return CELL_TIME;
    return text_ends_with(name, "_j") ? CELL_JOULES : CELL_PLAIN;
}

static void add_column(Query *query, const char *table, const char *name)
{
    CellKind kind = kind_of_column(table, name);
    if (kind == CELL_BASIS)
        query->basis_column = (int)query->cells.count;
    vec_push(&query->cells, kind);
    query->text.count = 0;
    if (kind == CELL_TIME)
        text_add_format(&query->text, "%.*s_s", (int)(strlen(name) - strlen("_us")), name);
    else
        text_add(&query->text, kind == CELL_TASK   ? "task " TASK_NAME_COLUMNS
                               : kind == CELL_NODE ? NODE_COLUMNS
                                                   : name);
    sheet_add_columns(query->sheet, text_string(&query->text));
}

static void write_plain(Query *query, sqlite3_stmt *row, int column)
{
    int type = sqlite3_column_type(row, column);
    if (type == SQLITE_INTEGER) {
        sheet_integer(query->sheet, sqlite3_column_int64(row, column));
    } else if (type == SQLITE_TEXT) {
        sheet_text(query->sheet, column_text(row, column));
    } else if (type == SQLITE_BLOB) {
        for (Decoder bytes = column_bytes(row, column); bytes.at < bytes.end; bytes.at++)
            text_add_format(&query->text, "%02x", *bytes.at);
        sheet_text(query->sheet, text_string(&query->text));
    } else {
        sheet_number(query->sheet, column_real(row, column));
    }
}

static void write_list(Query *query, sqlite3_stmt *row, int column)
{
    column_list(row, column, NO_INDEX, &query->list);
    text_add_char(&query->text, '[');
    for (size_t i = 0; i < query->list.count; i++)
        text_add_format(&query->text, i ? ",%u" : "%u", query->list.items[i]);
    text_add_char(&query->text, ']');
    sheet_list(query->sheet, text_string(&query->text));
}

// As the words that run it. SQLite puts a NUL after the bytes when it gives them as text.
static void write_command(Query *query, sqlite3_stmt *row, int column)
{
    const char *first = column_text(row, column), *end = first + sqlite3_column_bytes(row, column);
    text_add(&query->text, sqlite3_column_int(row, column - 1) ? "[" : "[\"/bin/sh\",\"-c\",");
    for (const char *word = first; word < end || word == first; word += strlen(word) + 1) {
        text_add(&query->text, word == first ? "" : ",");
        json_add_quoted(&query->text, word);
    }
    text_add_char(&query->text, ']');
    sheet_list(query->sheet, text_string(&query->text));
}

// NULL unless the column holds the numbers of an enum, and this is one of them.
static const char *word_for(CellKind kind, uint32_t code)
{
    static const char *const roles[] = {
        [ROLE_WORK] = "work", [ROLE_JOIN] = "join", [ROLE_SUBFLOW] = "subflow"};
    if (kind == CELL_BASIS && code <= BASIS_MIXED)
        return energy_basis_name(code);
    if (kind == CELL_STATE && code <= RUN_DIED)
        return run_state_name(code);
    if (kind == CELL_ROLE && code < COUNT_OF(roles))
        return roles[code];
    return kind == CELL_OUTCOME ? outcome_name(code) : NULL;
}

static int write_row(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    Query *query = context;
    Sheet *sheet = query->sheet;
    // Energy that is unknown is stored as 0 beside its basis.
    uint32_t basis =
        query->basis_column < 0 ? query->view->summary->energy.basis : column_index(row, query->basis_column);
    for (int i = 0; i < (int)query->cells.count; i++) {
        CellKind kind = query->cells.items[i];
        const char *word = kind >= CELL_OUTCOME ? word_for(kind, column_index(row, i)) : NULL;
        query->text.count = 0;
        if (kind == CELL_TASK) {
            sheet_index(sheet, column_index(row, i));
            sheet_task_names(sheet, query->view, column_index(row, i - 1), column_index(row, i));
        } else if (kind == CELL_NODE) {
            sheet_node(sheet, query->view, column_index(row, i));
        } else if (sqlite3_column_type(row, i) == SQLITE_NULL ||
                   (kind == CELL_JOULES && basis == BASIS_UNKNOWN)) {
            sheet_text(sheet, NULL);
        } else if (word) {
            sheet_text(sheet, word);
        } else if (kind == CELL_TIME) {
            sheet_time(sheet, sqlite3_column_int64(row, i));
        } else {
            (kind == CELL_LIST      ? write_list
             : kind == CELL_COMMAND ? write_command
                                    : write_plain)(query, row, i);
        }
    }
    return 0;
}

static int write_query(const RunView *view, const char *table, const char *sql, Sheet *sheet, Error *error)
{
    Query query = {.view = view, .sheet = sheet, .basis_column = -1};
    sqlite3_stmt *columns = NULL;
    sqlite3_prepare_v2(view->run->database, sql, -1, &columns, NULL);
    int result = 0;
    for (int i = 0; result == 0 && i < sqlite3_column_count(columns); i++) {
        const char *name = memory_checked((char *)sqlite3_column_name(columns, i));
        if (*name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")])
            add_column(&query, table, name);
        else
            result = error_set(error, ERROR_FAILED, "the record in %s is damaged", view->run->folder);
    }
    sqlite3_finalize(columns);
    if (result == 0)
        result = stored_rows(view->run, write_row, &query, error, "%s", sql);
    vec_free(&query.cells);
    vec_free(&query.list);
    vec_free(&query.text);
    return result;
}

static int export_edges(const RunView *view, Sheet *sheet, Error *error)
{
    (void)error;
    sheet_add_columns(sheet, "workflow parent parent_name child child_name");
    for (uint32_t task = 0, workflow = 0, first = 0; task < view->tasks.count; task++) {
        while (task >= view->workflow_ends.items[workflow])
            first = view->workflow_ends.items[workflow++];
        for (uint32_t i = view->tasks.items[task].first_parent; i < view_parents_end(view, task); i++) {
            sheet_index(sheet, workflow);
            sheet_index(sheet, view->parents.items[i] - first);
            sheet_text(sheet, view->tasks.items[view->parents.items[i]].name);
            sheet_index(sheet, task - first);
            sheet_text(sheet, view->tasks.items[task].name);
        }
    }
    return 0;
}

static int export_kind_totals(const RunView *view, Sheet *sheet, Error *error)
{
    return write_query(
        view, "kind_totals",
        "SELECT kinds.name AS kind_name, count(*) AS attempts, sum(outcome != 0) AS failed_attempts, "
        "sum(end_us - start_us) AS time_us, sum(cpu_s) AS cpu_s, max(peak_memory_bytes) AS "
        "peak_memory_bytes, "
        "sum(energy_j) AS energy_j, sum(energy_j * (outcome != 0)) AS failed_j FROM attempts "
        "CROSS JOIN tasks USING (workflow, task) CROSS JOIN kinds USING (workflow, kind) WHERE role = 0 "
        "GROUP BY 1 ORDER BY 7 DESC, 4 DESC",
        sheet, error);
}

static void write_sample(void *context, const StoredSample *sample)
{
    const Query *query = context;
    sheet_time(query->sheet, sample->time_us);
    sheet_node(query->sheet, query->view, sample->node);
    sheet_text(query->sheet, sample->channel);
    sheet_number(query->sheet, sample->value);
    sheet_text(query->sheet, sample->unit);
}

static int export_samples(const RunView *view, Sheet *sheet, Error *error)
{
    sheet_add_columns(sheet, "time_s " NODE_COLUMNS " channel value unit");
    return stored_samples(view->run, write_sample, &(Query){.view = view, .sheet = sheet}, error);
}

// These follow the record's own tables, less its `steps`.
static const struct {
    const char *name;
    TableWriter *write;
} derived[] = {
    {"edges", export_edges},     {"kind_totals", export_kind_totals},
    {"monitor", export_monitor}, {"analyse", export_analyse},
    {"plan", export_plan},       {"execute", export_execute},
};

const char *export_table_name(size_t table)
{
    table += table >= TABLE_STEPS;
    if (table < TABLE_COUNT)
        return database_table_name(table);
    return table - TABLE_COUNT < COUNT_OF(derived) ? derived[table - TABLE_COUNT].name : NULL;
}

int export_table(const RunView *view, size_t table, Sheet *sheet, Error *error)
{
    table += table >= TABLE_STEPS;
    if (table >= TABLE_COUNT)
        return derived[table - TABLE_COUNT].write(view, sheet, error);
    if (!stored_has_table(view->run, database_table_name(table)))
        return 0;
    if (table == TABLE_SAMPLES)
        return export_samples(view, sheet, error);
    char *sql = text_format("SELECT * FROM %s", database_table_name(table));
    int result = write_query(view, database_table_name(table), sql, sheet, error);
    free(sql);
    return result;
}
