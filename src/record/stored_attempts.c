#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/stored.h"

typedef struct {
    Arena *arena;
    Timings *timings;
} TimingReader;

// Most timings have the kind and type of the one before.
static const char *copy_unless_same(Arena *arena, const char *text, const char *before)
{
    return before && strcmp(text, before) == 0 ? before : arena_copy_text(arena, text);
}

static int read_timing(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    TimingReader *reader = context;
    Timings *timings = reader->timings;
    Timing before = timings->count ? timings->items[timings->count - 1] : (Timing){0};
    Timing timing = {
        .task = arena_copy_text(reader->arena, column_text(row, 0)),
        .kind = copy_unless_same(reader->arena, column_text(row, 1), before.kind),
        .node_type = copy_unless_same(reader->arena, column_text(row, 2), before.node_type),
        .seconds = column_real(row, 3),
        .workflow = column_index(row, 4),
    };
    vec_push(timings, timing);
    return 0;
}

int stored_timings(StoredRun *run, Arena *arena, Timings *timings, Error *error)
{
    return stored_rows(
        run, read_timing, &(TimingReader){arena, timings}, error,
        "SELECT tasks.name, kinds.name, nodes.type, (end_us - start_us) / 1e6, workflow "
        "FROM attempts CROSS JOIN tasks USING (workflow, task) "
        "CROSS JOIN kinds USING (workflow, kind) CROSS JOIN nodes USING (node) WHERE outcome = %d",
        OUTCOME_SUCCEEDED);
}

static int read_attempt(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    StoredAttempt attempt = {
        .attempt = column_index(row, 0),
        .start_us = column_time(row, 1),
        .end = {.time_us = column_time(row, 2),
                .kind = OBSERVED_TASK_ENDED,
                .code = (uint16_t)column_index(row, 3),
                .exit_status = sqlite3_column_int(row, 4),
                .node = column_index(row, 5),
                .usage = {column_real(row, 6), column_real(row, 7), column_real(row, 8),
                          column_real(row, 9)}},
        .energy_j = column_real(row, 10),
    };
    vec_push((StoredAttempts *)context, attempt);
    return attempt.end.code <= OUTCOME_ABORTED ? 0 : -1;
}

int stored_attempts(StoredRun *run, uint32_t workflow, uint32_t task, StoredAttempts *attempts, Error *error)
{
    return stored_rows(
        run, read_attempt, attempts, error,
        "SELECT attempt, start_us, end_us, outcome, exit_status, node, cpu_s, peak_memory_bytes, "
        "read_bytes, written_bytes, energy_j FROM attempts WHERE workflow = %u AND task = %u",
        workflow, task);
}

typedef struct {
    int fd;
    Text *text;
} OutputReader;

static int read_piece(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    OutputReader *reader = context;
    Text *text = reader->text;
    int64_t start = sqlite3_column_int64(row, 0), length = sqlite3_column_int64(row, 1);
    struct stat file;
    if (reader->fd < 0 || fstat(reader->fd, &file) < 0 || length < 0 || length > file.st_size)
        return -1;
    vec_reserve(text, text->count + (size_t)length);
    if (pread(reader->fd, text->items + text->count, (size_t)length, start) != length)
        return -1;
    text->count += (size_t)length;
    return 0;
}

int stored_output(StoredRun *run, uint32_t workflow, uint32_t task, uint32_t attempt, int stream, Text *text,
                  Error *error)
{
    char *path = text_format("%s/" OUTPUT_FILE, run->folder);
    OutputReader reader = {open(path, O_RDONLY | O_CLOEXEC), text};
    int result =
        stored_rows(run, read_piece, &reader, error,
                    "WITH own AS (SELECT * FROM outputs WHERE workflow = %u AND task = %u) "
                    "SELECT start, length FROM own WHERE stream = %d "
                    "AND attempt = coalesce(nullif(%u, 0), (SELECT max(attempt) FROM own)) ORDER BY start",
                    workflow, task, stream, attempt);
    if (reader.fd >= 0)
        close(reader.fd);
    free(path);
    return result;
}
