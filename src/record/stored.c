#include "record/stored.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/system/places.h"
#include "record/encoding.h"
#include "record/rows.h"

static int refuse_damage(const StoredRun *run, Error *error)
{
    return error_set(error, ERROR_FAILED,
                     "the record in %s is damaged: neither its " JOURNAL_FILE " nor " DATABASE_FILE
                     " is whole",
                     run->folder);
}

static sqlite3 *copy_journal(Journal *journal, Error *error)
{
    sqlite3 *copy = database_open("", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error);
    if (copy && database_fill(copy, journal, error) == 0)
        return copy;
    sqlite3_close(copy);
    return NULL;
}

// A sealed file is taken at its word. Otherwise the journal counts, whose frames have checksums, unless the
// file holds more. A dead run's file is then replaced. `length` is 0, or the journal's length at the end.
static int choose_source(StoredRun *run, const char *path, Journal *journal, uint64_t length, Error *error)
{
    bool is_live = store_is_live(run->folder), has_journal = journal->offset > 0;
    Seal seal = run->database ? database_check_seal(run->database) : SEAL_NONE;
    uint64_t held = run->database && seal != SEAL_BROKEN ? database_filled_to(run->database) : 0;
    bool is_current = has_journal && held == (uint64_t)lseek(journal->fd, 0, SEEK_END);
    if (held && held >= length && (is_live ? is_current : seal == SEAL_INTACT))
        return 0;
    sqlite3 *copy = has_journal ? copy_journal(journal, error) : NULL;
    if (held && held >= length && (copy ? held > journal->offset : !has_journal || is_current) &&
        database_is_sound(run->database)) {
        sqlite3_close(copy);
        return 0;
    }
    sqlite3_close(run->database);
    run->database = copy;
    if (!copy)
        return !has_journal && (held || seal == SEAL_BROKEN) ? refuse_damage(run, error) : -1;
    if (journal->offset < length || journal->offset < held)
        return refuse_damage(run, error);
    if (!is_live && seal != SEAL_BROKEN)
        database_save(copy, path);
    return 0;
}

// An error of the kind ERROR_INPUT means a newer format, which no other way of opening may get round.
static int open_files(StoredRun *run, uint64_t length, Error *error)
{
    char *journal_path = text_format("%s/" JOURNAL_FILE, run->folder);
    char *path = text_format("%s/" DATABASE_FILE, run->folder);
    Journal journal;
    Error of_file = {0};
    int result = -1;
    if (journal_open(&journal, journal_path, O_RDONLY, error) == 0 || error->kind != ERROR_INPUT) {
        run->database = database_open(path, SQLITE_OPEN_READONLY, &of_file);
        if (of_file.kind == ERROR_INPUT)
            *error = of_file;
        else
            result = choose_source(run, path, &journal, length, error);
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
    uint64_t length = 0;
    bool has_totals = store_read_totals(run->folder, &run->arena, &run->summary, &length, error) == 0;
    if ((!has_totals && error->kind == ERROR_INPUT) || open_files(run, length, error) < 0)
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

int64_t column_time(sqlite3_stmt *row, int column)
{
    int64_t time_us = sqlite3_column_int64(row, column);
    return time_us > MOST_STORED_US ? MOST_STORED_US : time_us < -MOST_STORED_US ? -MOST_STORED_US : time_us;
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
    const char *text;
    double number;
} Fact;

static Fact find_fact(StoredRun *run, const char *name)
{
    Fact fact = {NULL, NAN};
    sqlite3_stmt *query = NULL;
    sqlite3_prepare_v2(run->database, "SELECT value FROM facts WHERE name = ? AND value NOT NULL", -1, &query,
                       NULL);
    if (query && sqlite3_bind_text(query, 1, name, -1, SQLITE_STATIC) == SQLITE_OK &&
        sqlite3_step(query) == SQLITE_ROW) {
        fact.number = column_real(query, 0);
        fact.text = arena_copy_text(&run->arena, column_text(query, 0));
    }
    sqlite3_finalize(query);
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

// The controller is given these again in a replay.
static bool could_be_seen(const Observation *seen)
{
    return seen->time_us >= -MOST_STORED_US && seen->time_us <= MOST_STORED_US &&
           (seen->kind != OBSERVED_NODE_STATE || seen->code <= NODE_ABSENT) &&
           (seen->kind != OBSERVED_TASK_ENDED || seen->code <= OUTCOME_ABORTED);
}

static int read_step(void *context, sqlite3_stmt *row, Error *error)
{
    StepReader *reader = context;
    int64_t now_us = column_time(row, 0);
    Decoder from = column_bytes(row, 1);
    observations_decode(&from, now_us, &reader->seen);
    decisions_decode(&from, now_us, &reader->decisions);
    for (size_t i = 0; i < reader->seen.count; i++)
        from.broken |= !could_be_seen(&reader->seen.items[i]);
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
