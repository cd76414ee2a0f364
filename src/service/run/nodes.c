// DAGMan's rules for a node, on any engine: what starts in place of its command, and what its exit status
// means.
#include <inttypes.h>

#include "base/system/places.h"
#include "model/workflow/node_steps.h"
#include "service/run/live.h"

// DAGMan's $DAG_STATUS.
enum {
    DAG_OK = 0,
    DAG_NODE_FAILED = 2,
    DAG_ABORTED = 3,
    DAG_REMOVED = 4,
};

static void add_number(Words *words, StepWord word, int64_t number)
{
    text_add_format(&words->text, "%s=%" PRId64, step_word_text(word), number);
    words_end(words);
}

static int dag_status(const LiveFlow *flow)
{
    if (flow->is_abandoned)
        return DAG_REMOVED;
    if (flow->is_aborted)
        return flow->abort_status == 0 ? DAG_OK : DAG_ABORTED;
    return flow->failed ? DAG_NODE_FAILED : DAG_OK;
}

static void add_progress(Words *words, const LiveFlow *flow, const TaskNeeds *needs)
{
    uint32_t left = flow->task_count - flow->done - flow->failed - 1;
    add_number(words, STEP_DAG_STATUS, dag_status(flow));
    add_number(words, STEP_DONE_COUNT, flow->done);
    add_number(words, STEP_FAILED_COUNT, flow->failed);
    add_number(words, STEP_FUTILE_COUNT, needs->is_final && flow->failed ? left : 0);
    add_number(words, STEP_QUEUED_COUNT, flow->running - 1);
    add_number(words, STEP_CORES, needs->cores);
}

const Task *nodes_task_to_start(void *context, uint32_t workflow, uint32_t index)
{
    Live *live = context;
    const LiveFlow *flow = &live->flows.items[workflow];
    const Task *task = &flow->workflow->tasks[index];
    const NodeRules *rules = task_rules(task);
    if (!rules->steps)
        return profiling_wrap(live, flow->workflow, index, task);
    const Underway *attempt = underway_of(live, workflow, index);
    Words *words = &live->runner_words;
    words_clear(words);
    words_add(words, live->runner_path);
    text_add_bytes(&words->text, rules->steps,
                   task_command_size(&(Task){.command = rules->steps, .word_count = rules->step_count}));
    words->count += rules->step_count;
    add_number(words, STEP_RETRY, attempt->number - 1);
    add_progress(words, flow, &flow->workflow->graph.needs[index]);
    if (flow->workflow->graph.needs[index].role == ROLE_SUBFLOW) {
        text_add_format(&words->text, "%s=", step_word_text(STEP_ONLY));
        words_add(words, attempt->phase == SUBFLOW_PRE ? "pre" : "post");
        add_number(words, STEP_PRE_RESULT, attempt->pre_result);
        add_number(words, STEP_RESULT, attempt->inner_result);
    }
    live->runner = (Task){.command = words->text.items, .word_count = words->count};
    return profiling_wrap(live, flow->workflow, index, &live->runner);
}

int nodes_find_runner(Live *live, Error *error)
{
    return (live->runner_path = place_of_helper("wattflow-node", error)) ? 0 : -1;
}

void nodes_note_start(Live *live, const Action *action)
{
    LiveFlow *flow = &live->flows.items[action->workflow];
    flow->running++;
    flow->failed -= action->attempt > 1 && flow->failed;
}

static void abort_flow(Live *live, const Observation *end, const NodeRules *rules)
{
    LiveFlow *flow = &live->flows.items[end->workflow];
    aside_notify(&live->aside, "'%s' ended with %d, so ABORT-DAG-ON ends %s",
                 names_at(&flow->workflow->task_names, end->task), end->exit_status, flow->workflow->name);
    flow->is_aborted = true;
    flow->abort_status = rules->abort_result;
    subflows_cancel(live, end->workflow);
}

void nodes_judge(Live *live, Observation *end)
{
    LiveFlow *flow = &live->flows.items[end->workflow];
    const NodeRules *rules = task_rules(&flow->workflow->tasks[end->task]);
    bool has_status = end->code == OUTCOME_SUCCEEDED || end->code == OUTCOME_FAILED;
    flow->running--;
    flow->done += end->code == OUTCOME_SUCCEEDED;
    flow->failed +=
        end->code != OUTCOME_SUCCEEDED && end->code != OUTCOME_CANCELLED && end->code != OUTCOME_LOST;
    if (has_status && end->exit_status == rules->aborting_status) {
        // The controller counts every abort as a failure.
        live->excused += end->code == OUTCOME_SUCCEEDED;
        end->code = OUTCOME_ABORTED;
        if (!flow->is_aborted)
            abort_flow(live, end, rules);
    } else if (end->code == OUTCOME_FAILED && end->exit_status == rules->refusing_status) {
        end->code = OUTCOME_REFUSED;
    }
}

void nodes_note_finish(Live *live, const Action *finish)
{
    LiveFlow *flow = &live->flows.items[finish->workflow];
    bool abort_decides = flow->is_aborted && !flow->has_final;
    flow->has_succeeded = abort_decides ? flow->abort_status == 0 : finish->amount == 1;
    flow->exit_status = abort_decides ? flow->abort_status : !flow->has_succeeded;
    flow->has_finished = true;
    company_note_finish(live, finish->workflow);
    live->is_urgent |= finish->workflow > 0;
}
