// A task that stands for another workflow: a DAG's SUBDAG EXTERNAL, or a Makeflow's MAKEFLOW. The workflow is
// read only when the task is ready, since an earlier task may write it, and then joins the run.
#include "format/workflow_reader.h"
#include "service/check/check.h"
#include "service/run/here.h"
#include "service/run/live.h"

static const NodeRules *rules_of(const Live *live, const Underway *attempt)
{
    return task_rules(&live->flows.items[attempt->action.workflow].workflow->tasks[attempt->action.task]);
}

static Observation observation_of(const Live *live, const Action *action, ObservationKind kind)
{
    return (Observation){.time_us = live->now_us,
                         .kind = (uint16_t)kind,
                         .workflow = action->workflow,
                         .task = action->task,
                         .node = NO_INDEX,
                         .usage = {NAN, NAN, NAN, NAN}};
}

static void end_attempt(Live *live, Underway *attempt, Outcome outcome, int exit_status)
{
    Observation end = observation_of(live, &attempt->action, OBSERVED_TASK_ENDED);
    end.code = (uint16_t)outcome;
    end.exit_status = exit_status;
    vec_push(&live->own_ends, end);
    attempt->phase = SUBFLOW_NONE;
    live->is_urgent = true;
}

static void move_on(Live *live, Underway *attempt, SubflowPhase phase)
{
    attempt->phase = phase;
    live->is_urgent = true;
}

// An abandoned workflow starts nothing more but its FINAL node.
int subflows_act(Live *live, const Action *actions, size_t count, Error *error)
{
    live->passed.count = 0;
    for (const Action *action = actions; action < actions + count; action++) {
        const LiveFlow *flow = action->kind == ACTION_RUN ? &live->flows.items[action->workflow] : NULL;
        const TaskNeeds *needs = flow ? &flow->workflow->graph.needs[action->task] : NULL;
        if (needs && flow->is_abandoned && !needs->is_final) {
            end_attempt(live, underway_of(live, action->workflow, action->task), OUTCOME_CANCELLED, 0);
            continue;
        }
        if (needs && needs->role == ROLE_SUBFLOW) {
            Underway *attempt = underway_of(live, action->workflow, action->task);
            vec_push(&live->unreported, observation_of(live, action, OBSERVED_TASK_STARTED));
            attempt->pre_result = attempt->inner_result = 0;
            move_on(live, attempt, rules_of(live, attempt)->has_pre_script ? SUBFLOW_PRE : SUBFLOW_TO_OPEN);
            if (attempt->phase == SUBFLOW_TO_OPEN)
                continue;
        }
        vec_push(&live->passed, *action);
    }
    return live->engine->ops->act(live->engine, live->passed.items, live->passed.count, error);
}

bool subflows_take(Live *live, Observation *seen)
{
    if ((seen->kind != OBSERVED_TASK_STARTED && seen->kind != OBSERVED_TASK_ENDED &&
         seen->kind != OBSERVED_TASK_QUEUED) ||
        live->flows.items[seen->workflow].workflow->graph.needs[seen->task].role != ROLE_SUBFLOW)
        return false;
    if (seen->kind != OBSERVED_TASK_ENDED)
        return true;
    Underway *attempt = underway_of(live, seen->workflow, seen->task);
    const NodeRules *rules = rules_of(live, attempt);
    int status = seen->exit_status;
    seen->node = NO_INDEX;
    if (attempt->phase == SUBFLOW_PRE && seen->code != OUTCOME_CANCELLED &&
        status != rules->aborting_status) {
        attempt->pre_result = status;
        if (status == rules->skip_status) {
            seen->code = OUTCOME_SUCCEEDED;
            seen->exit_status = 0;
        } else if (status == 0 || (rules->always_runs_post && rules->has_post_script)) {
            move_on(live, attempt, status == 0 ? SUBFLOW_TO_OPEN : SUBFLOW_TO_CLOSE);
            return true;
        }
    }
    attempt->phase = SUBFLOW_NONE;
    return false;
}

// What the inner tasks did before their parents' latest success no longer counts.
static int64_t latest_parent_us(const LiveFlow *flow, uint32_t task)
{
    ParentSearch search = {0};
    int64_t latest_us = flow->flow.not_before_us;
    workflow_real_parents(flow->workflow, task, &search);
    for (size_t i = 0; i < search.found.count; i++)
        if (flow->success_us[search.found.items[i]] > latest_us)
            latest_us = flow->success_us[search.found.items[i]];
    parent_search_free(&search);
    return latest_us;
}

static uint32_t earlier_attempt(const Live *live, const Action *action)
{
    for (uint32_t i = (uint32_t)live->flows.count; action->attempt > 1 && i-- > 1;)
        if (live->flows.items[i].origin.workflow == action->workflow &&
            live->flows.items[i].origin.task == action->task)
            return i;
    return NO_INDEX;
}

Workflow *subflows_read(Live *live, const Workflow *outer, uint32_t task, Error *error)
{
    Workflow *inner = workflow_read_inner(outer, task, error);
    if (!inner)
        return NULL;
    if (live_is_pooled(live))
        pooled_check(live, inner);
    else
        check_workflow(inner, &(Cluster){.nodes = &live->whole_node, .node_count = 1});
    if (problems_refuse(&inner->problems, PROBLEM_UNSUPPORTED, error) < 0) {
        workflow_destroy(inner);
        return NULL;
    }
    if (!live_is_pooled(live))
        here_fit_tasks(live->settings->cluster.nodes, inner);
    return inner;
}

static Workflow *read_within_depth(Live *live, const Action *action, Error *error)
{
    const LiveFlow *outer = &live->flows.items[action->workflow];
    if (outer->origin.depth < DEEPEST_SUBFLOW)
        return subflows_read(live, outer->workflow, action->task, error);
    error_set(error, ERROR_INPUT, "workflows are nested deeper than the limit of %d", DEEPEST_SUBFLOW);
    return NULL;
}

static FlowOrigin origin_of(const Live *live, const Action *action)
{
    const LiveFlow *outer = &live->flows.items[action->workflow];
    return (FlowOrigin){.workflow = action->workflow,
                        .task = action->task,
                        .depth = outer->origin.depth + 1,
                        .earlier = earlier_attempt(live, action),
                        .not_before_us = latest_parent_us(outer, action->task)};
}

// A workflow that cannot be read fails its task, and the run goes on.
static int open_inner(Live *live, Underway *attempt, Error *error)
{
    Action action = attempt->action;
    Error fault;
    Workflow *inner = read_within_depth(live, &action, &fault);
    if (!inner) {
        attempt->inner_result = ERROR_FAILED;
        attempt->phase = SUBFLOW_TO_CLOSE;
        return attempt_keep_output(live, action.workflow, action.task, 2, fault.message,
                                   strlen(fault.message), error);
    }
    FlowOrigin origin = origin_of(live, &action);
    attempt->inner = (uint32_t)live->flows.count;
    attempt->phase = SUBFLOW_INNER;
    return live_add_workflow(live, inner, &origin, error);
}

// Only a task that has started since shows that the attempt had passed its PRE script.
static bool had_opened(const Live *live, const LiveFlow *inner)
{
    const Flow *outer = &live->flows.items[inner->origin.workflow].flow;
    int64_t since_us =
        checkpoints_find(live->checkpoints, flow_key(outer, inner->origin.task))->start_unix_us;
    for (uint32_t task = 0; task < inner->workflow->graph.task_count; task++) {
        const Checkpoint *last = checkpoints_find(live->checkpoints, flow_key(&inner->flow, task));
        if (last && last->start_unix_us >= since_us)
            return true;
    }
    return false;
}

int subflows_reopen(Live *live, uint32_t workflow, uint32_t task, Error *error)
{
    Action action = {.workflow = workflow, .task = task};
    Workflow *inner = company_admits(live, &action) ? read_within_depth(live, &action, &(Error){0}) : NULL;
    if (!inner)
        return 0;
    FlowOrigin origin = origin_of(live, &action);
    uint32_t number = (uint32_t)live->flows.count;
    if (flows_open(live, inner, &origin, error) < 0)
        return -1;
    if (!had_opened(live, &live->flows.items[number])) {
        flows_drop_last(live);
        return 0;
    }
    live->flows.items[number].is_reopened = true;
    attempt_adopt(live, workflow, task);
    Underway *attempt = underway_of(live, workflow, task);
    attempt->inner = number;
    attempt->phase = SUBFLOW_INNER;
    return 0;
}

static int close_inner(Live *live, Underway *attempt, Error *error)
{
    if (!rules_of(live, attempt)->has_post_script) {
        // The settings' retries are for the tasks of each of several workflows, and not again for the whole.
        Outcome failure =
            live->company.arrivals && attempt->action.workflow == 0 ? OUTCOME_REFUSED : OUTCOME_FAILED;
        end_attempt(live, attempt, attempt->inner_result ? failure : OUTCOME_SUCCEEDED,
                    attempt->inner_result);
        return 0;
    }
    attempt->phase = SUBFLOW_POST;
    return live->engine->ops->act(live->engine, &attempt->action, 1, error);
}

static int advance(Live *live, Underway *attempt, Error *error)
{
    const LiveFlow *outer = &live->flows.items[attempt->action.workflow];
    bool is_cancelled = outer->is_aborted || outer->is_abandoned;
    if (attempt->phase == SUBFLOW_INNER && live->flows.items[attempt->inner].has_finished) {
        attempt->inner_result = live->flows.items[attempt->inner].exit_status;
        attempt->phase = SUBFLOW_TO_CLOSE;
        const LiveFlow *inner = &live->flows.items[attempt->inner];
        if (inner->has_succeeded && !inner->is_aborted)
            live_forget_flow(live, attempt->inner);
    }
    if (live->signals_heeded || (is_cancelled && attempt->phase != SUBFLOW_INNER))
        end_attempt(live, attempt, OUTCOME_CANCELLED, 0);
    if (attempt->phase == SUBFLOW_TO_OPEN && company_admits(live, &attempt->action) &&
        open_inner(live, attempt, error) < 0)
        return -1;
    return attempt->phase == SUBFLOW_TO_CLOSE ? close_inner(live, attempt, error) : 0;
}

// While a script runs, the engine has the attempt, and will report its end.
int subflows_advance(Live *live, Error *error)
{
    for (size_t i = 0; i < live->underway.count; i++) {
        SubflowPhase phase = live->underway.items[i].phase;
        if (phase != SUBFLOW_NONE && phase != SUBFLOW_PRE && phase != SUBFLOW_POST &&
            advance(live, &live->underway.items[i], error) < 0)
            return -1;
    }
    return 0;
}

// An inner workflow comes after the one that holds it.
void subflows_cancel(Live *live, uint32_t workflow)
{
    live->is_urgent = true;
    for (uint32_t i = workflow; i < live->flows.count; i++) {
        LiveFlow *flow = &live->flows.items[i];
        bool is_inside =
            i > workflow && !flow->has_finished && !flow->is_abandoned &&
            (flow->origin.workflow == workflow || live->flows.items[flow->origin.workflow].is_abandoned);
        flow->is_abandoned |= is_inside;
        if ((i == workflow || is_inside) && live->engine->ops->cancel_workflow)
            live->engine->ops->cancel_workflow(live->engine, i);
    }
}
