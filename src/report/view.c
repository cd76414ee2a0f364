#include "report/view.h"

#include "record/stored.h"
#include "report/attempt.h"

typedef struct {
    RunView *view;
    uint32_t first_task, task_count;
    Indices kinds, list; // `kinds` gives the view's number for each of the workflow's
} WorkflowReader;

static int read_node(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    RunView *view = context;
    uint32_t basis = column_index(row, 9);
    ViewNode node = {
        .name = arena_copy_text(&view->arena, column_text(row, 0)),
        .type = arena_copy_text(&view->arena, column_text(row, 1)),
        .cores = (uint32_t)sqlite3_column_int64(row, 2),
        .energy = {.tasks_j = column_real(row, 3),
                   .idle_j = column_real(row, 4),
                   .boots_j = column_real(row, 5),
                   .others_j = column_real(row, 6),
                   .own_j = column_real(row, 7),
                   .total_j = column_real(row, 8),
                   .basis = basis <= BASIS_MIXED ? basis : BASIS_UNKNOWN},
    };
    vec_push(&view->nodes, node);
    return 0;
}

static int read_kind(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    WorkflowReader *reader = context;
    vec_push(&reader->kinds, names_intern(&reader->view->kinds, column_text(row, 0)));
    return 0;
}

static int read_task(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    WorkflowReader *reader = context;
    RunView *view = reader->view;
    uint32_t kind = column_index(row, 1);
    if (kind >= reader->kinds.count || !column_list(row, 5, reader->task_count, &reader->list))
        return -1;
    ViewTask task = {
        .name = arena_copy_text(&view->arena, column_text(row, 0)),
        .kind = reader->kinds.items[kind],
        .is_work = sqlite3_column_int(row, 2) == ROLE_WORK,
        .cores = (uint16_t)sqlite3_column_int(row, 3),
        .memory_mib = (uint32_t)sqlite3_column_int64(row, 4),
        .first_parent = (uint32_t)view->parents.count,
    };
    vec_push(&view->tasks, task);
    for (size_t i = 0; i < reader->list.count; i++)
        vec_push(&view->parents, reader->first_task + reader->list.items[i]);
    return 0;
}

static int read_outer_task(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    WorkflowReader *reader = context;
    RunView *view = reader->view;
    if (!column_list(row, 0, NO_INDEX, &reader->list) || reader->list.count != 2)
        return -1;
    view->outer_tasks.items[view->outer_tasks.count - 1] =
        view_task(view, reader->list.items[0], reader->list.items[1]);
    return 0;
}

static int read_workflow(void *context, sqlite3_stmt *row, Error *error)
{
    RunView *view = context;
    size_t number = view->workflow_ends.count;
    WorkflowReader reader = {
        .view = view, .first_task = (uint32_t)view->tasks.count, .task_count = column_index(row, 0)};
    int status = stored_rows(view->run, read_kind, &reader, error,
                             "SELECT name FROM kinds WHERE workflow = %zu ORDER BY kind", number);
    if (status == 0)
        status = stored_rows(view->run, read_task, &reader, error,
                             "SELECT name, kind, role, cores, memory_mib, parents FROM tasks "
                             "WHERE workflow = %zu ORDER BY task",
                             number);
    vec_push(&view->outer_tasks, NO_INDEX);
    if (status == 0)
        status = stored_rows(view->run, read_outer_task, &reader, error,
                             "SELECT value FROM facts WHERE name = 'outer_task.%zu'", number);
    vec_push(&view->workflow_ends, (uint32_t)view->tasks.count);
    vec_free(&reader.kinds);
    vec_free(&reader.list);
    return view->tasks.count - reader.first_task == reader.task_count ? status : -1;
}

int view_open(RunView *view, const char *name, Error *error)
{
    *view = (RunView){.run = stored_open(name, error)};
    if (!view->run)
        return -1;
    view->summary = stored_summary(view->run);
    const char *order = stored_text(view->run, "order");
    view->lacks_order = order && strcmp(order, "unknown") == 0;
    view->shares_nodes = stored_number(view->run, "shared_nodes") > 0;
    if (stored_rows(view->run, read_node, view, error,
                    "SELECT name, type, cores, tasks_j, idle_j, boots_j, others_j, own_j, energy_j, basis "
                    "FROM nodes LEFT JOIN node_energy USING (node) ORDER BY node") < 0)
        return -1;
    return stored_rows(view->run, read_workflow, view, error,
                       "SELECT tasks FROM workflows ORDER BY workflow");
}

void view_close(RunView *view)
{
    stored_close(view->run);
    vec_free(&view->nodes);
    vec_free(&view->tasks);
    vec_free(&view->parents);
    vec_free(&view->workflow_ends);
    vec_free(&view->outer_tasks);
    names_free(&view->kinds);
    arena_free(&view->arena);
}

typedef struct {
    const RunView *view;
    ViewAttempts *attempts;
} AttemptReader;

static int read_attempt(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    AttemptReader *reader = context;
    uint32_t node = column_index(row, 2);
    ViewAttempt attempt = {
        .task = view_task(reader->view, column_index(row, 0), column_index(row, 1)),
        .node = node < reader->view->nodes.count ? node : NO_INDEX,
        .start_us = column_time(row, 3),
        .end_us = column_time(row, 4),
        .outcome = (uint16_t)sqlite3_column_int(row, 5),
        .cpu_s = column_real(row, 6),
        .peak_memory_bytes = column_real(row, 7),
        .energy_j = reader->view->summary->energy.basis == BASIS_UNKNOWN ? NAN : column_real(row, 8),
    };
    if (attempt.task == NO_INDEX || attempt.end_us < attempt.start_us)
        return -1;
    if (reader->view->tasks.items[attempt.task].is_work)
        vec_push(reader->attempts, attempt);
    return 0;
}

int view_attempts(const RunView *view, ViewAttempts *attempts, Error *error)
{
    return stored_rows(view->run, read_attempt, &(AttemptReader){view, attempts}, error,
                       "SELECT workflow, task, node, start_us, end_us, outcome, cpu_s, peak_memory_bytes, "
                       "energy_j FROM attempts");
}

uint32_t view_task(const RunView *view, uint32_t workflow, uint32_t task)
{
    if (workflow >= view->workflow_ends.count)
        return NO_INDEX;
    uint32_t first = workflow ? view->workflow_ends.items[workflow - 1] : 0;
    return task < view->workflow_ends.items[workflow] - first ? first + task : NO_INDEX;
}

Subject view_subject(const RunView *view, uint32_t workflow, uint32_t task, uint32_t node)
{
    task = view_task(view, workflow, task);
    return (Subject){task == NO_INDEX ? NULL : view->tasks.items[task].name,
                     node < view->nodes.count ? view->nodes.items[node].name : NULL};
}

uint32_t view_parents_end(const RunView *view, uint32_t task)
{
    return task + 1 < view->tasks.count ? view->tasks.items[task + 1].first_parent
                                        : (uint32_t)view->parents.count;
}

const char *attempt_outcome_name(const ViewAttempt *attempt)
{
    return attempt->outcome == OUTCOME_UNFINISHED ? "unfinished" : outcome_name(attempt->outcome);
}

double view_energy_j(const RunView *view)
{
    return view->summary->energy.basis == BASIS_UNKNOWN ? NAN : view->summary->energy.total_j;
}
