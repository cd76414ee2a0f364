// An action is only a request, so each is paired here with the observation that answers it.
#include "report/attempt.h"
#include "report/export/loop_tables.h"
#include "report/export/subjects.h"

typedef struct {
    int64_t step, time_us;
    uint32_t workflow, task, node;
    uint16_t kind;
    bool is_open;
} Request;

typedef struct {
    const RunView *view;
    Sheet *sheet;
    int64_t step;
    Request *requests; // one for each task, then for each node one for its power and one for its frequency
} Pairing;

static Request *request_of_task(const Pairing *pairing, uint32_t workflow, uint32_t task)
{
    task = view_task(pairing->view, workflow, task);
    return task == NO_INDEX ? NULL : &pairing->requests[task];
}

static Request *request_of_node(const Pairing *pairing, uint32_t node, bool is_for_frequency)
{
    const RunView *view = pairing->view;
    return node < view->nodes.count
               ? &pairing->requests[view->tasks.count + 2 * (size_t)node + is_for_frequency]
               : NULL;
}

// `answer` may be NULL.
static void close_request(const Pairing *pairing, Request *request, const char *result,
                          const Observation *answer)
{
    if (!request || !request->is_open)
        return;
    request->is_open = false;
    Sheet *sheet = pairing->sheet;
    sheet_integer(sheet, request->step);
    sheet_time(sheet, request->time_us);
    sheet_text(sheet, action_name(request->kind));
    sheet_task(sheet, pairing->view, request->workflow, request->task);
    sheet_node(sheet, pairing->view, answer ? answer->node : request->node);
    sheet_text(sheet, result);
    sheet_number(sheet, answer ? ((double)answer->time_us - (double)request->time_us) / 1e6 : NAN);
}

static void answer(const Pairing *pairing, const Observation *seen)
{
    if (seen->kind == OBSERVED_TASK_STARTED || seen->kind == OBSERVED_TASK_ENDED) {
        close_request(pairing, request_of_task(pairing, seen->workflow, seen->task),
                      seen->kind == OBSERVED_TASK_STARTED ? "started" : outcome_name(seen->code), seen);
    } else if (seen->kind == OBSERVED_NODE_STEP) {
        close_request(pairing, request_of_node(pairing, seen->node, true), "set", seen);
    } else if (seen->kind == OBSERVED_NODE_STATE &&
               (seen->code == NODE_ON || seen->code == NODE_OFF || seen->code == NODE_ABSENT)) {
        Request *request = request_of_node(pairing, seen->node, false);
        // A node that is woken while it halts goes off first.
        if (request && !(request->kind == ACTION_SWITCH_ON && seen->code == NODE_OFF))
            close_request(pairing, request, node_state_name(seen->code), seen);
    }
}

static int pair_step(void *context, int64_t now_us, const Observations *seen, const Decisions *decisions,
                     Error *error)
{
    (void)error;
    Pairing *pairing = context;
    for (size_t i = 0; i < seen->count; i++)
        answer(pairing, &seen->items[i]);
    for (size_t i = 0; i < decisions->actions.count; i++) {
        const Action *action = &decisions->actions.items[i];
        Request *request = NULL;
        if (action->kind == ACTION_RUN)
            request = request_of_task(pairing, action->workflow, action->task);
        else if (action->kind <= ACTION_SET_STEP)
            request = request_of_node(pairing, action->node, action->kind == ACTION_SET_STEP);
        close_request(pairing, request, "superseded", NULL);
        if (request)
            *request = (Request){pairing->step, now_us, action->workflow, action->task, action->node,
                                 action->kind,  true};
    }
    pairing->step++;
    return 0;
}

int export_execute(const RunView *view, Sheet *sheet, Error *error)
{
    sheet_add_columns(sheet, "step time_s action " TASK_COLUMNS " " NODE_COLUMNS " result delay_s");
    size_t count = view->tasks.count + 2 * view->nodes.count;
    Pairing pairing = {view, sheet, 0, NEW(Request, count)};
    int result = stored_steps(view->run, pair_step, &pairing, error);
    for (size_t i = 0; result == 0 && i < count; i++)
        close_request(&pairing, &pairing.requests[i], "unanswered", NULL);
    free(pairing.requests);
    return result;
}
