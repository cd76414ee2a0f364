#include "model/workflow/builder.h"
#include "record/stored.h"

enum {
    MOST_RESUMES = 1000
};

typedef struct {
    StoredWorkflow *stored;
    WorkflowBuilder builder;
    uint32_t task_count;
    bool has_task_priors, has_kind_priors;
    Numbers task_s, kind_s;
    Indices list;
} Reader;

static double *read_speeds(Decoder from)
{
    size_t count = get_count(&from);
    double *speeds = from.broken ? NULL : NEW(double, count);
    for (size_t i = 0; speeds && i < count; i++)
        speeds[i] = get_double(&from);
    return speeds;
}

static int read_heading(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    Reader *reader = context;
    StoredWorkflow *stored = reader->stored;
    if (reader->builder.workflow)
        return -1;
    stored->first_step = (uint64_t)sqlite3_column_int64(row, 1);
    builder_begin(&reader->builder, column_text(row, 2), column_text(row, 3), column_text(row, 4));
    reader->task_count = column_index(row, 5);
    if (!column_list(row, 6, UINT64_C(1) << 32, &reader->builder.throttle_limits))
        return -1;
    reader->has_task_priors = sqlite3_column_int(row, 7);
    reader->has_kind_priors = sqlite3_column_int(row, 8);
    stored->priors.type_speed = read_speeds(column_bytes(row, 9));
    stored->goal =
        (Goal){column_real(row, 10), column_real(row, 11), column_real(row, 12),       column_real(row, 13),
               column_real(row, 14), column_real(row, 15), sqlite3_column_int(row, 16)};
    return 0;
}

static int read_kind(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    Reader *reader = context;
    vec_push(&reader->kind_s, column_real(row, 3));
    uint32_t kind = names_intern(&reader->builder.workflow->kind_names, column_text(row, 2));
    return kind == column_index(row, 1) ? 0 : -1;
}

static int read_file(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    Reader *reader = context;
    uint32_t file = builder_file(&reader->builder, column_text(row, 2));
    if (!isnan(column_real(row, 3)))
        builder_set_file_bytes(&reader->builder, file, column_real(row, 3));
    return file == column_index(row, 1) ? 0 : -1;
}

static bool read_links(Reader *reader, sqlite3_stmt *row, uint32_t task)
{
    WorkflowBuilder *builder = &reader->builder;
    Indices *list = &reader->list;
    size_t file_count = builder->workflow->file_names.list.count;
    bool sound = column_list(row, 13, reader->task_count, list);
    for (size_t i = 0; i < list->count; i++)
        builder_add_edge(builder, list->items[i], task);
    sound &= column_list(row, 14, file_count, list);
    for (size_t i = 0; i < list->count; i++)
        builder_add_input(builder, task, list->items[i]);
    sound &= column_list(row, 15, file_count, list);
    for (size_t i = 0; i < list->count; i++)
        builder_add_output(builder, task, list->items[i]);
    return sound;
}

static bool read_command(Reader *reader, sqlite3_stmt *row, uint32_t task)
{
    uint32_t words = column_index(row, 16), ends = 0;
    Decoder command = column_bytes(row, 17);
    if (!command.at)
        return true;
    for (const uint8_t *at = command.at; at < command.end; at++)
        ends += *at == 0;
    if (ends != (words ? words : 1))
        return false;
    builder_set_command(&reader->builder, task, (const char *)command.at, (size_t)(command.end - command.at),
                        words);
    return true;
}

static int read_task(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    Reader *reader = context;
    WorkflowBuilder *builder = &reader->builder;
    TaskNeeds needs = {
        .kind = column_index(row, 3),
        .role = (uint8_t)column_index(row, 4),
        .cores = (uint16_t)column_index(row, 5),
        .gpus = (uint16_t)column_index(row, 6),
        .memory_mib = column_index(row, 7),
        .priority = sqlite3_column_int(row, 8),
        .retries = (uint16_t)column_index(row, 9),
        .throttle = column_index(row, 10),
        .is_final = sqlite3_column_int(row, 11),
    };
    if (needs.kind >= reader->kind_s.count || needs.role > ROLE_SUBFLOW ||
        (needs.throttle != NO_INDEX && needs.throttle >= builder->throttle_limits.count))
        return -1;
    uint32_t task = builder_add_task(builder, column_text(row, 2), NO_INDEX, 0);
    if (task == NO_INDEX)
        return -1;
    builder->workflow->graph.needs[task] = needs;
    builder_set_runtime(builder, task, NAN);
    vec_push(&reader->task_s, column_real(row, 12));
    return read_links(reader, row, task) && read_command(reader, row, task) ? 0 : -1;
}

static int read_graph(StoredRun *run, uint32_t number, Reader *reader, Error *error)
{
    if (stored_rows(run, read_heading, reader, error, "SELECT * FROM workflows WHERE workflow = %u", number) <
        0)
        return -1;
    if (!reader->builder.workflow)
        return error_set(error, ERROR_INPUT, "run %s holds no workflow", run->summary.run);
    if (stored_rows(run, read_kind, reader, error, "SELECT * FROM kinds WHERE workflow = %u", number) < 0 ||
        stored_rows(run, read_file, reader, error, "SELECT * FROM files WHERE workflow = %u", number) < 0 ||
        stored_rows(run, read_task, reader, error, "SELECT * FROM tasks WHERE workflow = %u", number) < 0)
        return -1;
    if (reader->builder.workflow->graph.task_count != reader->task_count)
        return error_set(error, ERROR_FAILED, "the record in %s is damaged", run->folder);
    return 0;
}

// The newest run is asked first, and a resumed workflow may have been edited, so tasks go by name.
static int read_runtime(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    Workflow *workflow = context;
    uint32_t task = names_find(&workflow->task_names, column_text(row, 0));
    if (task != NO_INDEX && isnan(workflow->runtime_s[task]) &&
        strcmp(column_text(row, 2), workflow->name) == 0)
        workflow->runtime_s[task] = column_real(row, 1);
    return 0;
}

static int read_runtimes(StoredRun *run, Workflow *workflow, Error *error)
{
    return stored_rows(run, read_runtime, workflow, error,
                       "SELECT tasks.name, (end_us - start_us) / 1e6, workflows.name FROM attempts "
                       "CROSS JOIN tasks USING (workflow, task) CROSS JOIN workflows USING (workflow) "
                       "WHERE outcome = %d",
                       OUTCOME_SUCCEEDED);
}

// A run that has been deleted ends the search.
static void read_earlier_runtimes(StoredRun *run, Workflow *workflow)
{
    StoredRun *earlier = NULL;
    Error ignored;
    const char *id = stored_text(run, "resumes");
    for (int i = 0; id && i < MOST_RESUMES; i++) {
        StoredRun *next = stored_open(id, &ignored);
        stored_close(earlier);
        earlier = next;
        id = earlier && read_runtimes(earlier, workflow, &ignored) == 0 ? stored_text(earlier, "resumes")
                                                                        : NULL;
    }
    stored_close(earlier);
}

static double *take_if(bool wanted, Numbers *numbers)
{
    if (!wanted)
        vec_free(numbers);
    return numbers->items;
}

static int discard(StoredWorkflow *stored)
{
    workflow_destroy(stored->workflow);
    priors_free(&stored->priors);
    stored->workflow = NULL;
    return -1;
}

int stored_graph(StoredRun *run, uint32_t number, StoredWorkflow *stored, Error *error)
{
    *stored = (StoredWorkflow){0};
    Reader reader = {.stored = stored};
    int result = read_graph(run, number, &reader, error);
    if (result < 0)
        reader.builder.edges.count = 0; // they may name tasks that were never read
    stored->workflow = reader.builder.workflow ? builder_finish(&reader.builder) : NULL;
    stored->priors.task_s = take_if(reader.has_task_priors, &reader.task_s);
    stored->priors.kind_s = take_if(reader.has_kind_priors, &reader.kind_s);
    vec_free(&reader.list);
    if (result == 0 && stored->workflow && !stored->workflow->graph.order)
        result = error_set(error, ERROR_FAILED, "the record in %s is damaged", run->folder);
    return result < 0 ? discard(stored) : 0;
}

int stored_workflow(StoredRun *run, uint32_t number, StoredWorkflow *stored, Error *error)
{
    if (stored_graph(run, number, stored, error) < 0 || read_runtimes(run, stored->workflow, error) < 0)
        return discard(stored);
    read_earlier_runtimes(run, stored->workflow);
    return 0;
}

static int read_count(void *count, sqlite3_stmt *row, Error *error)
{
    (void)error;
    *(uint32_t *)count = column_index(row, 0);
    return 0;
}

uint32_t stored_workflow_count(StoredRun *run)
{
    uint32_t count = 0;
    Error ignored;
    stored_rows(run, read_count, &count, &ignored, "SELECT count(*) FROM workflows");
    return count;
}
