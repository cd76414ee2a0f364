#include "record/stored.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/places.h"
#include "record/encoding.h"
#include "record/rows.h"

// An error of the kind ERROR_INPUT means a newer format, which no other way of opening may get round.
static int open_database(StoredRun *run, const char *path, int flags, Journal *journal, Error *error)
{
    sqlite3_close(run->database);
    run->database = database_open(path, flags, error);
    if (!run->database)
        return -1;
    uint64_t filled_to = database_filled_to(run->database);
    struct stat file;
    if (journal->fd < 0 || (fstat(journal->fd, &file) == 0 && filled_to >= (uint64_t)file.st_size))
        return filled_to ? 0 : error_set(error, ERROR_FAILED, "the record in %s is damaged", run->folder);
    if (!(flags & SQLITE_OPEN_CREATE))
        return error_set(error, ERROR_FAILED, "the record %s is behind its journal", path);
    return database_fill(run->database, journal, error) == 0 ? 0 : -1;
}

// A dead run's file is brought up to date. Where the run is live, or its file is read-only or damaged, a
// temporary copy is filled from the journal instead.
static int open_files(StoredRun *run, bool trust_file, Error *error)
{
    char *journal_path = text_format("%s/" JOURNAL_FILE, run->folder);
    char *path = text_format("%s/" DATABASE_FILE, run->folder);
    const int writable = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    Journal journal;
    int result = journal_open(&journal, journal_path, O_RDONLY, error);
    if (result < 0) {
        journal_close(&journal);
        if (error->kind != ERROR_INPUT && trust_file)
            result = open_database(run, path, SQLITE_OPEN_READONLY, &journal, error);
    } else {
        if (trust_file)
            result = open_database(run, path, store_is_live(run->folder) ? SQLITE_OPEN_READONLY : writable,
                                   &journal, error);
        if (!trust_file || (result < 0 && error->kind != ERROR_INPUT))
            result = open_database(run, "", writable, &journal, error);
    }
    journal_close(&journal);
    free(journal_path);
    free(path);
    return result;
}

// For a run whose small file of totals is damaged.
static int read_totals(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    StoredRun *run = context;
    Bytes bytes = {0};
    row_begin(&bytes, TABLE_TOTALS);
    for (int column = 0; column < sqlite3_column_count(row); column++)
        if (sqlite3_column_type(row, column) == SQLITE_INTEGER)
            row_integer(&bytes, sqlite3_column_int64(row, column));
        else if (sqlite3_column_type(row, column) == SQLITE_TEXT)
            row_text(&bytes, column_text(row, column));
        else
            row_real(&bytes, column_real(row, column));
    Decoder from = {bytes.items, bytes.items + bytes.count, false};
    RunState without_an_end = run->summary.state;
    row_to_summary(&from, &run->arena, &run->summary);
    if (run->summary.state == RUN_GOING)
        run->summary.state = without_an_end;
    vec_free(&bytes);
    return from.broken ? -1 : 0;
}

static int open_run(StoredRun *run, const char *name, Error *error)
{
    const char *id = store_find(name, &run->arena, error);
    char *runs = id ? place_in_state("runs", error) : NULL;
    if (!runs)
        return -1;
    run->folder = text_format("%s/%s", runs, id);
    free(runs);
    bool has_totals = store_read_totals(run->folder, &run->arena, &run->summary, error) == 0;
    if ((!has_totals && error->kind == ERROR_INPUT) || open_files(run, true, error) < 0 ||
        (!database_is_sound(run->database) && open_files(run, false, error) < 0))
        return -1;
    return has_totals ? 0
                      : stored_rows(run, read_totals, run, error,
                                    "SELECT * FROM totals ORDER BY rowid DESC LIMIT 1");
}

StoredRun *stored_open(const char *name, Error *error)
{
    StoredRun *run = NEW(StoredRun, 1);
    if (open_run(run, name, error) == 0)
        return run;
    stored_close(run);
    return NULL;
}

void stored_close(StoredRun *run)
{
    if (!run)
        return;
    sqlite3_close(run->database);
    arena_free(&run->arena);
    free(run->folder);
    free(run);
}

const Summary *stored_summary(const StoredRun *run)
{
    return &run->summary;
}

bool stored_has_table(StoredRun *run, const char *name)
{
    return sqlite3_table_column_metadata(run->database, NULL, name, NULL, NULL, NULL, NULL, NULL, NULL) ==
           SQLITE_OK;
}

int stored_rows(StoredRun *run, RowVisitor *visit, void *context, Error *error, const char *format, ...)
{
    char sql[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sql, sizeof sql, format, arguments);
    va_end(arguments);
    sqlite3_stmt *query = NULL;
    int status = sqlite3_prepare_v2(run->database, sql, -1, &query, NULL), result = 0;
    error->kind = ERROR_NONE;
    while (query && result == 0 && (status = sqlite3_step(query)) == SQLITE_ROW)
        result = visit(context, query, error);
    if (result == 0 && status != SQLITE_DONE)
        result = error_set(error, ERROR_FAILED, "cannot read the record in %s: %s", run->folder,
                           sqlite3_errmsg(run->database));
    else if (result < 0 && error->kind == ERROR_NONE)
        error_set(error, ERROR_FAILED, "the record in %s is damaged", run->folder);
    sqlite3_finalize(query);
    return result;
}

double column_real(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? NAN : sqlite3_column_double(row, column);
}

uint32_t column_index(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? NO_INDEX
                                                           : (uint32_t)sqlite3_column_int64(row, column);
}

const char *column_text(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? text : "";
}

bool column_list(sqlite3_stmt *row, int column, uint64_t limit, Indices *list)
{
    list->count = 0;
    for (const char *at = column_text(row, column); *at && *at != ']' && at[1] != ']';) {
        char *end;
        unsigned long long item = strtoull(at + 1, &end, 10);
        if (end == at + 1 || item >= limit)
            return false;
        vec_push(list, (uint32_t)item);
        at = end;
    }
    return true;
}

Decoder column_bytes(sqlite3_stmt *row, int column)
{
    const uint8_t *bytes = sqlite3_column_blob(row, column);
    return bytes ? (Decoder){bytes, bytes + sqlite3_column_bytes(row, column), false} : (Decoder){0};
}

typedef struct {
    Arena *arena;
    const char *name, *text;
    double number;
} Fact;

static int match_fact(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    Fact *fact = context;
    if (strcmp(column_text(row, 0), fact->name) == 0) {
        fact->number = column_real(row, 1);
        fact->text = arena_copy_text(fact->arena, column_text(row, 1));
    }
    return 0;
}

static Fact find_fact(StoredRun *run, const char *name)
{
    Fact fact = {&run->arena, name, NULL, NAN};
    Error ignored;
    stored_rows(run, match_fact, &fact, &ignored, "SELECT name, value FROM facts WHERE value NOT NULL");
    return fact;
}

const char *stored_text(StoredRun *run, const char *name)
{
    return find_fact(run, name).text;
}

double stored_number(StoredRun *run, const char *name)
{
    return find_fact(run, name).number;
}

typedef struct {
    StepVisitor *visit;
    void *context;
    Observations seen;
    Decisions decisions;
} StepReader;

static int read_step(void *context, sqlite3_stmt *row, Error *error)
{
    StepReader *reader = context;
    int64_t now_us = sqlite3_column_int64(row, 0);
    Decoder from = column_bytes(row, 1);
    observations_decode(&from, now_us, &reader->seen);
    decisions_decode(&from, now_us, &reader->decisions);
    return from.broken ? -1
                       : reader->visit(reader->context, now_us, &reader->seen, &reader->decisions, error);
}

int stored_steps(StoredRun *run, StepVisitor *visit, void *context, Error *error)
{
    StepReader reader = {.visit = visit, .context = context};
    int result =
        stored_rows(run, read_step, &reader, error, "SELECT time_us, encoded FROM steps ORDER BY step");
    vec_free(&reader.seen);
    vec_free(&reader.decisions.findings);
    vec_free(&reader.decisions.actions);
    return result;
}
