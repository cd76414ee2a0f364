#include "record/record.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "base/system/places.h"
#include "base/text.h"
#include "record/chore.h"
#include "record/database.h"
#include "record/encoding.h"
#include "record/glance_keeper.h"
#include "record/imported.h"
#include "record/rows.h"
#include "record/stored.h"
#include "record/workflow_rows.h"

// What an attempt's row needs from before its end.
typedef struct {
    int64_t start_us;
    double input_bytes, earlier_j;
    uint32_t attempt;
    bool has_started, knows_inputs;
} OpenAttempt;

struct Record {
    RecordStart start;
    int64_t began_unix_us;
    char id[32];
    char *folder;
    Journal journal, totals, glance;
    GlanceKeeper *keeper;
    double left_s;
    FILE *output; // opened by the first task that prints
    uint64_t output_bytes, steps;
    VEC(OpenAttempt *) workflows;
    Bytes scratch;

    Chore filler; // which owns the rest while it runs
    Journal to_fill_from;
    sqlite3 *database;
};

// The last digits are the fraction of the second, so that ids sort by time.
static void name_run(Record *record, int64_t unix_us)
{
    time_t seconds = (time_t)(unix_us / SECOND_US);
    struct tm parts;
    size_t length = strftime(record->id, sizeof record->id, "%Y%m%d-%H%M%S", gmtime_r(&seconds, &parts));
    snprintf(record->id + length, sizeof record->id - length, "-%04x", (unsigned)(unix_us % SECOND_US / 16));
}

static const char *name_folder(Record *record, const char *runs, int64_t unix_us)
{
    name_run(record, unix_us);
    free(record->folder);
    return record->folder = text_format("%s/%s", runs, record->id);
}

// Ids go on from the latest even if the clock was set back, since `last` is the highest.
static int publish(Record *record, const char *runs, const char *hidden, Error *error)
{
    char *path = text_format("%s/../latest", runs);
    int latest_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600), result;
    free(path);
    int64_t unix_us = record->began_unix_us, latest_us = 0;
    if (latest_fd >= 0 && pread(latest_fd, &latest_us, sizeof latest_us, 0) > 0 && latest_us > unix_us &&
        latest_us < MOST_STORED_US && access(name_folder(record, runs, latest_us), F_OK) == 0)
        unix_us = latest_us;
    while ((result = rename(hidden, name_folder(record, runs, unix_us))) < 0 &&
           (errno == ENOTEMPTY || errno == EEXIST))
        unix_us += 16;
    if (result < 0)
        error_from_errno(error, ERROR_FAILED, "cannot make the folder %s", record->folder);
    if (latest_fd >= 0) {
        (void)!pwrite(latest_fd, &unix_us, sizeof unix_us, 0);
        close(latest_fd);
    }
    return result;
}

static int open_in_folder(Record *record, Journal *journal, const char *name, int flags, Error *error)
{
    char *path = text_format("%s/%s", record->folder, name);
    int result = journal_open(journal, path, flags, error);
    free(path);
    return result;
}

static int fill_database(Record *record, Error *error)
{
    if (!record->database) {
        char *path = text_format("%s/" DATABASE_FILE, record->folder);
        record->database = database_open(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error);
        free(path);
    }
    return record->database ? database_fill(record->database, &record->to_fill_from, error) : -1;
}

// A failure loses nothing: the next fill starts from the same place, and the last one reports.
static void try_to_fill(void *context)
{
    Record *record = context;
    Error ignored;
    if (lseek(record->to_fill_from.fd, 0, SEEK_END) != (off_t)record->to_fill_from.offset)
        fill_database(record, &ignored);
}

// Only once there is a workflow, a step or a second's samples, so that a brief `measure` need not wait for a
// thread.
static void start_filler(Record *record)
{
    if (!record->filler.work)
        chore_start(&record->filler, 1, try_to_fill, record);
}

static void add_nodes(Record *record)
{
    const Cluster *cluster = record->start.cluster;
    Bytes *rows = &record->journal.pending;
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        const Node *node = &cluster->nodes[i];
        row_begin(rows, TABLE_NODES);
        row_integer(rows, i);
        row_text(rows, node->name);
        row_text(rows, node->type < cluster->type_count ? cluster->type_names[node->type] : NULL);
        row_integer(rows, node->cores);
        row_integer(rows, node->memory_mib);
        row_integer(rows, node->may_switch);
        row_end(rows);
    }
}

static int open_files(Record *record, Error *error)
{
    if (open_in_folder(record, &record->journal, JOURNAL_FILE, O_RDWR | O_CREAT, error) < 0)
        return -1;
    // Readers tell a live run from a dead one by this lock.
    flock(record->journal.fd, LOCK_EX);
    if (open_in_folder(record, &record->to_fill_from, JOURNAL_FILE, O_RDONLY, error) < 0 ||
        open_in_folder(record, &record->totals, TOTALS_FILE, O_RDWR | O_CREAT, error) < 0 ||
        open_in_folder(record, &record->glance, GLANCE_FILE, O_RDWR | O_CREAT, error) < 0)
        return -1;
    record_text(record, "wattflow", WATTFLOW_VERSION);
    add_nodes(record);
    return record_progress(record, &(Summary){.state = RUN_GOING}, error);
}

// The folder is hidden until it can be read, so that a run that cannot begin leaves nothing to be listed.
static int open_in(Record *record, const char *runs, Error *error)
{
    char *hidden = text_format("%s/.XXXXXX", runs);
    int result =
        mkdtemp(hidden) ? 0 : error_from_errno(error, ERROR_FAILED, "cannot make a folder in %s", runs);
    record->folder = text_format("%s", hidden);
    if (result == 0)
        result = open_files(record, error) < 0 ? -1 : publish(record, runs, hidden, error);
    Journal *files[] = {&record->journal, &record->to_fill_from, &record->totals, &record->glance};
    for (size_t i = 0; i < COUNT_OF(files) && files[i]->path; i++) {
        char *path = files[i]->path;
        if (result < 0)
            unlink(path);
        files[i]->path = text_format("%s/%s", record->folder, basename(path));
        free(path);
    }
    if (result < 0)
        rmdir(hidden);
    free(hidden);
    return result;
}

static int open_record(Record *record, Error *error)
{
    char *runs = place_in_state("runs", error);
    int result = runs && place_make_folder(runs, error) == 0 ? open_in(record, runs, error) : -1;
    free(runs);
    return result;
}

Record *record_create(const RecordStart *start, Error *error)
{
    Record *record = NEW(Record, 1);
    record->start = *start;
    record->start.name = text_format("%s", start->name);
    record->began_unix_us = clock_unix_us();
    record->journal = record->totals = record->glance = record->to_fill_from = JOURNAL_CLOSED;
    record->keeper = glance_keeper_create(start->cluster);
    record->left_s = NAN;
    if (open_record(record, error) < 0) {
        error_prefix(error, "cannot keep a record (WATTFLOW_STATE chooses where)");
        record_destroy(record);
        return NULL;
    }
    return record;
}

void record_begin(Record *record, const Cluster *cluster, const Ledger *ledger)
{
    record->start.cluster = cluster;
    record->start.ledger = ledger;
    record->began_unix_us = clock_unix_us();
    glance_keeper_destroy(record->keeper);
    record->keeper = glance_keeper_create(cluster);
    add_nodes(record);
}

void record_destroy(Record *record)
{
    if (!record)
        return;
    chore_stop(&record->filler);
    sqlite3_close(record->database);
    if (record->output)
        fclose(record->output);
    glance_keeper_destroy(record->keeper);
    journal_close(&record->glance);
    journal_close(&record->totals);
    journal_close(&record->to_fill_from);
    journal_close(&record->journal);
    for (size_t i = 0; i < record->workflows.count; i++)
        free(record->workflows.items[i]);
    vec_free(&record->workflows);
    vec_free(&record->scratch);
    free((char *)record->start.name);
    free(record->folder);
    free(record);
}

void record_discard(Record *record)
{
    if (!record)
        return;
    unlink(record->totals.path);
    unlink(record->glance.path);
    unlink(record->journal.path);
    rmdir(record->folder);
    record_destroy(record);
}

const char *record_id(const Record *record)
{
    return record->id;
}

const char *record_folder(const Record *record)
{
    return record->folder;
}

void record_set_date(Record *record, int64_t began_unix_us)
{
    record->began_unix_us = began_unix_us;
}

Journal *record_journal(Record *record)
{
    return &record->journal;
}

void record_text(Record *record, const char *name, const char *text)
{
    Bytes *rows = &record->journal.pending;
    row_begin(rows, TABLE_FACTS);
    row_text(rows, name);
    row_text(rows, text);
    row_end(rows);
}

void record_number(Record *record, const char *name, double number)
{
    Bytes *rows = &record->journal.pending;
    row_begin(rows, TABLE_FACTS);
    row_text(rows, name);
    row_real(rows, number);
    row_end(rows);
}

void record_outer_task(Record *record, uint32_t workflow, uint32_t task)
{
    char *name = text_format("outer_task.%zu", record->workflows.count);
    char *pair = text_format("[%u,%u]", workflow, task);
    record_text(record, name, pair);
    free(name);
    free(pair);
}

int record_workflow(Record *record, const Workflow *workflow, const Goal *goal, const Priors *priors,
                    Error *error)
{
    start_filler(record);
    WorkflowRows source = {
        .number = (uint32_t)record->workflows.count,
        .first_step = record->steps,
        .workflow = workflow,
        .goal = goal,
        .priors = priors ? priors : &(Priors){0},
        .type_count = record->start.cluster->type_count,
    };
    vec_push(&record->workflows, NEW(OpenAttempt, workflow->graph.task_count));
    glance_keeper_add_workflow(record->keeper, workflow);
    return workflow_rows_write(&record->journal, &source, error);
}

void record_close_workflow(Record *record, uint32_t workflow)
{
    free(record->workflows.items[workflow]);
    record->workflows.items[workflow] = NULL;
}

static void close_attempt(Record *record, OpenAttempt *open, const Observation *end)
{
    const Ledger *ledger = record->start.ledger;
    double joules = ledger ? ledger_task_joules(ledger, end->workflow, end->task) : NAN;
    Bytes *rows = &record->journal.pending;
    row_of_attempt(rows, end, open->attempt ? open->attempt : 1,
                   open->has_started ? open->start_us : end->time_us,
                   open->knows_inputs ? open->input_bytes : NAN, joules - open->earlier_j);
    row_end(rows);
    open->earlier_j = joules;
    open->has_started = false;
}

static void follow_attempt(Record *record, const Observation *seen)
{
    if (seen->kind > OBSERVED_TASK_ENDED || seen->workflow >= record->workflows.count)
        return;
    OpenAttempt *open = &record->workflows.items[seen->workflow][seen->task];
    if (seen->kind == OBSERVED_TASK_INPUTS) {
        open->input_bytes = seen->usage.read_bytes;
        open->knows_inputs = true;
    } else if (seen->kind == OBSERVED_TASK_STARTED) {
        open->start_us = seen->time_us;
        open->has_started = true;
    } else if (seen->kind == OBSERVED_TASK_ENDED) {
        close_attempt(record, open, seen);
    }
}

int record_step(Record *record, int64_t now_us, const Observations *seen, const Decisions *decisions,
                Error *error)
{
    static const Decisions none = {.next_step_us = NEVER_US};
    start_filler(record);
    if (decisions)
        glance_keeper_step(record->keeper, now_us, seen, decisions);
    decisions = decisions ? decisions : &none;
    for (size_t i = 0; i < seen->count; i++)
        follow_attempt(record, &seen->items[i]);
    for (size_t i = 0; i < decisions->actions.count; i++) {
        const Action *action = &decisions->actions.items[i];
        if (action->kind == ACTION_RUN)
            record->workflows.items[action->workflow][action->task].attempt = action->attempt;
    }

    Bytes *rows = &record->journal.pending, *encoded = &record->scratch;
    encoded->count = 0;
    observations_encode(encoded, now_us, seen);
    decisions_encode(encoded, now_us, decisions);
    row_begin(rows, TABLE_STEPS);
    row_integer(rows, (int64_t)record->steps++);
    row_integer(rows, now_us);
    row_blob(rows, encoded->items, encoded->count);
    row_end(rows);
    return journal_flush(&record->journal, error);
}

int record_output(Record *record, const TaskOutput *output, Error *error)
{
    if (!record->output) {
        char *path = text_format("%s/" OUTPUT_FILE, record->folder);
        record->output = fdopen(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600), "w");
        free(path);
    }
    if (!record->output || fwrite(output->bytes, 1, output->length, record->output) < output->length ||
        fflush(record->output) != 0)
        return error_from_errno(error, ERROR_FAILED, "cannot write the record %s/" OUTPUT_FILE,
                                record->folder);
    Bytes *rows = &record->journal.pending;
    row_begin(rows, TABLE_OUTPUTS);
    row_integer(rows, output->workflow);
    row_integer(rows, output->task);
    row_integer(rows, record->workflows.items[output->workflow][output->task].attempt);
    row_integer(rows, output->stream);
    row_integer(rows, (int64_t)record->output_bytes);
    row_integer(rows, (int64_t)output->length);
    row_end(rows);
    record->output_bytes += output->length;
    return 0;
}

int record_samples(Record *record, const SampleBlock *block, Error *error)
{
    if (block->count == 0)
        return 0;
    if (block->times_us[block->count - 1] > SECOND_US)
        start_filler(record);
    Bytes *rows = &record->journal.pending, *encoded = &record->scratch;
    encoded->count = 0;
    for (size_t i = 0; i < block->count; i++) {
        put_signed(encoded, block->times_us[i] - block->times_us[i ? i - 1 : 0]);
        put_double(encoded, block->values[i]);
    }
    row_begin(rows, TABLE_SAMPLES);
    row_index(rows, block->node);
    row_text(rows, block->channel);
    row_text(rows, block->unit);
    row_integer(rows, block->times_us[0]);
    row_integer(rows, block->times_us[block->count - 1]);
    row_integer(rows, (int64_t)block->count);
    row_blob(rows, encoded->items, encoded->count);
    row_end(rows);
    return journal_flush(&record->journal, error);
}

// Over the last one, which works even on a full disk.
static int write_over(Journal *file, Error *error)
{
    uint64_t first_frame = file->offset;
    int result = journal_flush(file, error);
    file->offset = first_frame;
    file->pending.count = 0;
    return result;
}

void record_forecast(Record *record, double left_s)
{
    record->left_s = left_s;
}

void record_settled(Record *record, const SettledAttempt *attempt)
{
    OpenAttempt *open = record->workflows.items[attempt->workflow];
    if (open)
        open[attempt->task].earlier_j += attempt->joules - attempt->modelled_j;
    Bytes *rows = &record->journal.pending;
    row_begin(rows, TABLE_ATTEMPT_JOULES);
    row_integer(rows, (int64_t)attempt->number + 1);
    row_real(rows, attempt->joules);
    row_end(rows);
}

void record_components(Record *record, const ComponentTotals *components)
{
    for (size_t i = 0; i < components->count; i++)
        row_of_component(&record->journal.pending, &components->items[i]);
}

int record_progress(Record *record, const Summary *summary, Error *error)
{
    Summary totals = *summary;
    totals.verb = record->start.verb;
    totals.name = record->start.name;
    totals.began_unix_us = record->began_unix_us;
    if (totals.state == RUN_GOING) {
        Error ignored; // nothing but `status` reads it
        glance_keeper_tell(record->keeper, &totals, record->left_s, &record->glance.pending);
        write_over(&record->glance, &ignored);
    } else {
        unlink(record->glance.path);
    }
    row_of_summary(&record->journal.pending, &totals);
    int result = journal_flush(&record->journal, error);
    row_of_summary(&record->totals.pending, &totals);
    put_unsigned(&record->totals.pending, record->journal.offset);
    return write_over(&record->totals, result < 0 ? &(Error){0} : error) < 0 ? -1 : result;
}

static void add_node_energy(Record *record)
{
    Bytes *rows = &record->journal.pending;
    for (uint32_t node = 0; record->start.ledger && node < record->start.cluster->node_count; node++) {
        Account account = ledger_account(record->start.ledger, node);
        row_of_node_energy(rows, node, &account);
    }
}

int record_finish(Record *record, Summary *summary, Error *error)
{
    summary->run = record->id;
    summary->began_unix_us = record->began_unix_us;
    add_node_energy(record);
    chore_stop(&record->filler);
    // If the file is busy, whoever reads the run next fills it.
    int result = record_progress(record, summary, error) < 0 ? -1 : fill_database(record, error);
    if (result == 0)
        database_seal(record->database);
    return result < 0 ? -1 : 0;
}
