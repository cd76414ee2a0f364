#include "report/export/loop_tables.h"

#include "report/attempt.h"
#include "report/export/subjects.h"

typedef struct {
    const RunView *view;
    Sheet *sheet;
    int64_t step;
    Text sentence;
} Steps;

static const char *observation_name(ObservationKind kind)
{
    static const char *const names[] = {
        [OBSERVED_TASK_SKIPPED] = "task-skipped",   [OBSERVED_TASK_INPUTS] = "task-inputs",
        [OBSERVED_TASK_QUEUED] = "task-queued",     [OBSERVED_TASK_STARTED] = "task-started",
        [OBSERVED_TASK_PROGRESS] = "task-progress", [OBSERVED_TASK_ENDED] = "task-ended",
        [OBSERVED_NODE_STATE] = "node-state",       [OBSERVED_NODE_STEP] = "node-step",
        [OBSERVED_NODE_SAMPLE] = "node-sample",     [OBSERVED_STOP] = "stop"};
    return kind < COUNT_OF(names) ? names[kind] : NULL;
}

static const char *result_of(const Observation *seen)
{
    if (seen->kind == OBSERVED_TASK_ENDED)
        return outcome_name(seen->code);
    return seen->kind == OBSERVED_NODE_STATE && seen->code <= NODE_ABSENT ? node_state_name(seen->code)
                                                                          : NULL;
}

// Each kind of observation fills only some members, and leaves the others as they happen to be.
static void write_observation(const Steps *steps, const Observation *seen)
{
    Sheet *sheet = steps->sheet;
    bool is_of_task = seen->kind <= OBSERVED_TASK_ENDED;
    bool has_usage = seen->kind == OBSERVED_TASK_PROGRESS || seen->kind == OBSERVED_TASK_ENDED;
    Usage usage = has_usage ? seen->usage : (Usage){NAN, NAN, NAN, NAN};
    NodeSample sample = seen->kind == OBSERVED_NODE_SAMPLE ? seen->sample : (NodeSample){NAN, NAN, NAN, NAN};
    sheet_integer(sheet, steps->step);
    sheet_time(sheet, seen->time_us);
    sheet_text(sheet, observation_name(seen->kind));
    sheet_task(sheet, steps->view, is_of_task ? seen->workflow : NO_INDEX,
               is_of_task ? seen->task : NO_INDEX);
    sheet_node(sheet, steps->view, seen->kind >= OBSERVED_TASK_STARTED ? seen->node : NO_INDEX);
    sheet_text(sheet, result_of(seen));
    const double figures[] = {seen->kind == OBSERVED_TASK_ENDED ? (double)seen->exit_status : NAN,
                              seen->kind == OBSERVED_NODE_STEP ? (double)seen->code : NAN,
                              seen->kind == OBSERVED_TASK_INPUTS ? seen->usage.read_bytes : NAN,
                              usage.cpu_s,
                              usage.peak_memory_bytes,
                              usage.read_bytes,
                              usage.written_bytes,
                              sample.watts,
                              sample.other_cores,
                              sample.free_memory_bytes,
                              sample.network_bytes_s};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        sheet_number(sheet, figures[i]);
}

static int write_observations(void *context, int64_t now_us, const Observations *seen,
                              const Decisions *decisions, Error *error)
{
    (void)now_us, (void)decisions, (void)error;
    Steps *steps = context;
    for (size_t i = 0; i < seen->count; i++)
        write_observation(steps, &seen->items[i]);
    steps->step++;
    return 0;
}

static int write_findings(void *context, int64_t now_us, const Observations *seen, const Decisions *decisions,
                          Error *error)
{
    (void)seen, (void)error;
    Steps *steps = context;
    Sheet *sheet = steps->sheet;
    for (uint32_t i = 0; i < decisions->findings.count; i++) {
        const Finding *finding = &decisions->findings.items[i];
        sheet_integer(sheet, steps->step);
        sheet_time(sheet, now_us);
        sheet_index(sheet, i);
        sheet_text(sheet, finding_name(finding->kind));
        sheet_task(sheet, steps->view, finding->workflow, finding->task);
        sheet_node(sheet, steps->view, finding->node);
        sheet_number(sheet, finding->seen);
        sheet_number(sheet, finding->expected);
        steps->sentence.count = 0;
        finding_describe(&steps->sentence, finding,
                         view_subject(steps->view, finding->workflow, finding->task, finding->node));
        sheet_text(sheet, text_string(&steps->sentence));
    }
    steps->step++;
    return 0;
}

static int write_actions(void *context, int64_t now_us, const Observations *seen, const Decisions *decisions,
                         Error *error)
{
    (void)seen, (void)error;
    Steps *steps = context;
    Sheet *sheet = steps->sheet;
    for (size_t i = 0; i < decisions->actions.count; i++) {
        const Action *action = &decisions->actions.items[i];
        bool runs = action->kind == ACTION_RUN;
        sheet_integer(sheet, steps->step);
        sheet_time(sheet, now_us);
        sheet_text(sheet, action_name(action->kind));
        sheet_task(sheet, steps->view, action->workflow, action->task);
        sheet_node(sheet, steps->view, action->node);
        sheet_index(sheet, runs ? action->attempt : NO_INDEX);
        sheet_number(sheet, runs ? (double)action->priority : NAN);
        sheet_integer(sheet, action->amount);
        sheet_text(sheet, reason_name(action->reason));
        sheet_number(sheet, action->value);
        sheet_index(sheet, action->finding);
        steps->sentence.count = 0;
        action_describe(&steps->sentence, action,
                        view_subject(steps->view, action->workflow, action->task, action->node));
        sheet_text(sheet, text_string(&steps->sentence));
    }
    steps->step++;
    return 0;
}

static int write_steps(const RunView *view, Sheet *sheet, StepVisitor *visit, Error *error)
{
    Steps steps = {.view = view, .sheet = sheet};
    int result = stored_steps(view->run, visit, &steps, error);
    vec_free(&steps.sentence);
    return result;
}

int export_monitor(const RunView *view, Sheet *sheet, Error *error)
{
    sheet_add_columns(sheet,
                      "step time_s observation " TASK_COLUMNS " " NODE_COLUMNS
                      " result exit_status frequency_step input_bytes cpu_s peak_memory_bytes read_bytes "
                      "written_bytes power_w other_cores free_memory_bytes network_bytes_s");
    return write_steps(view, sheet, write_observations, error);
}

int export_analyse(const RunView *view, Sheet *sheet, Error *error)
{
    sheet_add_columns(sheet, "step time_s finding_number finding " TASK_COLUMNS " " NODE_COLUMNS
                             " seen expected sentence");
    return write_steps(view, sheet, write_findings, error);
}

int export_plan(const RunView *view, Sheet *sheet, Error *error)
{
    sheet_add_columns(sheet, "step time_s action " TASK_COLUMNS " " NODE_COLUMNS
                             " attempt priority amount reason value finding_number sentence");
    return write_steps(view, sheet, write_actions, error);
}
