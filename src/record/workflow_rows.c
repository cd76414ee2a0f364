#include "record/workflow_rows.h"

#include "base/text.h"
#include "record/rows.h"

enum {
    FRAME_BYTES = 1 << 16
};

// Lists are stored as JSON, which SQLite's json_each() can take apart.
static void row_indices(Bytes *rows, const uint32_t *items, size_t count, Text *scratch)
{
    scratch->count = 0;
    text_add_char(scratch, '[');
    for (size_t i = 0; i < count; i++) {
        char digits[12], *first = digits + sizeof digits;
        for (uint32_t rest = items[i]; rest || first == digits + sizeof digits; rest /= 10)
            *--first = (char)('0' + rest % 10);
        if (i)
            *--first = ',';
        text_add_bytes(scratch, first, (size_t)(digits + sizeof digits - first));
    }
    text_add_char(scratch, ']');
    row_text(rows, text_string(scratch));
}

static void row_list(Bytes *rows, const Lists *lists, uint32_t list, Text *scratch)
{
    row_indices(rows, lists->items + lists->start[list], lists_length(lists, list), scratch);
}

static double figure_at(const double *figures, uint32_t index)
{
    return figures ? figures[index] : NAN;
}

static void add_kind(Bytes *rows, const WorkflowRows *source, uint32_t kind)
{
    row_begin(rows, TABLE_KINDS);
    row_integer(rows, source->number);
    row_integer(rows, kind);
    row_text(rows, source->workflow->graph.kind_names[kind]);
    row_real(rows, figure_at(source->priors->kind_s, kind));
    row_end(rows);
}

static void add_file(Bytes *rows, const WorkflowRows *source, uint32_t file)
{
    row_begin(rows, TABLE_FILES);
    row_integer(rows, source->number);
    row_integer(rows, file);
    row_text(rows, names_at(&source->workflow->file_names, file));
    row_real(rows, figure_at(source->workflow->file_bytes, file));
    row_end(rows);
}

void workflow_rows_begin_task(Bytes *rows, uint32_t workflow, uint32_t task, const char *name,
                              const TaskNeeds *needs)
{
    row_begin(rows, TABLE_TASKS);
    row_integer(rows, workflow);
    row_integer(rows, task);
    row_text(rows, name);
    const int64_t integers[] = {needs->kind,       needs->role,     needs->cores,  needs->gpus,
                                needs->memory_mib, needs->priority, needs->retries};
    for (size_t i = 0; i < COUNT_OF(integers); i++)
        row_integer(rows, integers[i]);
    row_index(rows, needs->throttle);
    row_integer(rows, needs->is_final);
}

// A task's environment is left out, since it may hold secrets.
static void add_task(Bytes *rows, const WorkflowRows *source, uint32_t task, Text *scratch)
{
    const Workflow *workflow = source->workflow;
    workflow_rows_begin_task(rows, source->number, task, names_at(&workflow->task_names, task),
                             &workflow->graph.needs[task]);
    row_real(rows, figure_at(source->priors->task_s, task));
    row_list(rows, &workflow->graph.parents, task, scratch);
    row_list(rows, &workflow->inputs, task, scratch);
    row_list(rows, &workflow->outputs, task, scratch);
    row_integer(rows, workflow->tasks[task].word_count);
    row_blob(rows, workflow->tasks[task].command, task_command_size(&workflow->tasks[task]));
    row_end(rows);
}

static void add_heading(Bytes *rows, const WorkflowRows *source, Text *scratch)
{
    const Workflow *workflow = source->workflow;
    const Priors *priors = source->priors;
    const Goal *goal = source->goal;
    row_begin(rows, TABLE_WORKFLOWS);
    row_integer(rows, source->number);
    row_integer(rows, (int64_t)source->first_step);
    row_text(rows, workflow->name);
    row_text(rows, workflow->format);
    row_text(rows, workflow->folder);
    row_integer(rows, workflow->graph.task_count);
    row_indices(rows, workflow->graph.throttle_limits, workflow->graph.throttle_count, scratch);
    row_integer(rows, priors->task_s != NULL);
    row_integer(rows, priors->kind_s != NULL);
    Bytes speeds = {0};
    put_unsigned(&speeds, source->type_count);
    for (uint32_t type = 0; type < source->type_count; type++)
        put_double(&speeds, figure_at(priors->type_speed, type));
    row_blob(rows, priors->type_speed ? speeds.items : NULL, speeds.count);
    vec_free(&speeds);
    const double limits[] = {goal->deadline_s, goal->slowdown,    goal->budget_j,
                             goal->save,       goal->power_cap_w, goal->max_nodes};
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        row_real(rows, limits[i]);
    row_integer(rows, goal->fastest);
    row_end(rows);
}

int workflow_rows_write(Journal *journal, const WorkflowRows *source, Error *error)
{
    const Workflow *workflow = source->workflow;
    size_t kinds = workflow->graph.kind_count, files = workflow->file_names.list.count;
    size_t tasks = source->without_tasks ? 0 : workflow->graph.task_count;
    Text scratch = {0};
    int result = 0;
    for (uint32_t i = 0; result == 0 && (i < kinds || i < files || i < tasks); i++) {
        if (i < kinds)
            add_kind(&journal->pending, source, i);
        if (i < files)
            add_file(&journal->pending, source, i);
        if (i < tasks)
            add_task(&journal->pending, source, i, &scratch);
        if (journal->pending.count >= FRAME_BYTES)
            result = journal_flush(journal, error);
    }
    // It comes last, so that a reader sees the whole workflow or none of it.
    if (result == 0)
        add_heading(&journal->pending, source, &scratch);
    vec_free(&scratch);
    return result < 0 ? -1 : journal_flush(journal, error);
}
