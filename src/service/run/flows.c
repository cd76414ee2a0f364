#include <inttypes.h>
#include <stdio.h>

#include "record/learned.h"
#include "service/resume/skips.h"
#include "service/resume/undeclared.h"
#include "service/run/live.h"

// The file may mark a node as done. And as under DAGMan, the retry of an inner workflow that failed goes on
// from where that stopped.
static bool counts_as_done(const Live *live, const LiveFlow *owner, uint32_t task)
{
    const NodeRules *rules = task_rules(&owner->workflow->tasks[task]);
    if (rules->is_done || (rules->is_rescued && live->request->mode != START_AFRESH))
        return true;
    const LiveFlow *earlier =
        owner->origin.earlier == NO_INDEX ? NULL : &live->flows.items[owner->origin.earlier];
    if (!earlier || earlier->has_succeeded || owner->workflow->graph.needs[task].is_final)
        return false;
    uint32_t same = names_find(&earlier->workflow->task_names, names_at(&owner->workflow->task_names, task));
    return same != NO_INDEX && earlier->success_us[same];
}

void flows_find_skipped(Live *live, LiveFlow *owner, Indices *skipped)
{
    const Graph *graph = &owner->workflow->graph;
    bool *is_done = NEW(bool, graph->task_count);
    for (uint32_t task = 0; task < graph->task_count; task++)
        is_done[task] = counts_as_done(live, owner, task);
    if (live->request->mode == START_RESUMING && owner->origin.earlier == NO_INDEX)
        skips_find(&owner->flow, live->checkpoints, is_done, skipped);
    else
        for (uint32_t i = 0; i < graph->task_count; i++)
            if (is_done[graph->order[i]])
                vec_push(skipped, graph->order[i]);
    free(is_done);
    for (size_t i = 0; owner->success_us && i < skipped->count; i++) {
        const Checkpoint *success =
            checkpoints_find(live->checkpoints, flow_key(&owner->flow, skipped->items[i]));
        owner->success_us[skipped->items[i]] =
            success && success->state == CHECKPOINT_SUCCEEDED ? success->start_unix_us : 1;
    }
}

static void report(Live *live, ObservationKind kind, uint32_t workflow, uint32_t task)
{
    vec_push(&live->unreported, (Observation){.time_us = live->now_us,
                                              .kind = (uint16_t)kind,
                                              .workflow = workflow,
                                              .task = task,
                                              .node = NO_INDEX});
}

// Returns whether anything is left to run.
static bool skip_what_is_done(Live *live, LiveFlow *owner)
{
    Indices skipped = {0};
    flows_find_skipped(live, owner, &skipped);
    for (size_t i = 0; i < skipped.count; i++)
        report(live, OBSERVED_TASK_SKIPPED, live->announced, skipped.items[i]);
    live->skipped += owner->done = owner->skipped = (uint32_t)skipped.count;
    free(skipped.items);
    return owner->skipped < owner->task_count;
}

// The tasks of a retried workflow are counted once, and are not said to be from an earlier run.
static void replace_earlier(Live *live, const LiveFlow *owner)
{
    for (uint32_t i = owner->origin.earlier; i < live->flows.count - 1; i++) {
        LiveFlow *flow = &live->flows.items[i];
        if (flow->is_replaced ||
            (i != owner->origin.earlier && !live->flows.items[flow->origin.workflow].is_replaced))
            continue;
        flow->is_replaced = true;
        live->replaced.task_count += flow->task_count;
        live->replaced.done += flow->done;
        live->replaced.failed += flow->failed;
    }
    live->replaced.skipped += owner->skipped;
}

int flows_open(Live *live, Workflow *workflow, const FlowOrigin *origin, Error *error)
{
    const Graph *graph = &workflow->graph;
    LiveFlow flow = {.workflow = workflow,
                     .underway_at = NEW(uint32_t, graph->task_count),
                     .origin = *origin,
                     .task_count = workflow_task_count(workflow)};
    bool is_nested = origin->depth > 0;
    for (uint32_t task = 0; task < graph->task_count; task++) {
        is_nested |= graph->needs[task].role == ROLE_SUBFLOW;
        flow.has_final |= graph->needs[task].is_final;
    }
    flow.success_us = is_nested ? NEW(int64_t, graph->task_count) : NULL;
    char scope[17] = "";
    if (origin->depth > 0)
        snprintf(scope, sizeof scope, "%016" PRIx64,
                 flow_key(&live->flows.items[origin->workflow].flow, origin->task));
    int result = flow_open(&flow.flow, workflow, scope, error);
    flow.flow.not_before_us = origin->not_before_us;
    vec_push(&live->flows, flow);
    return result;
}

int live_announce(Live *live, Priors *priors, Error *error)
{
    const Workflow *workflow = live->flows.items[live->announced].workflow;
    Goal goal = company_goal(live, live->announced++);
    if (live_is_pooled(live))
        pooled_heed_wishes(live, workflow);
    if (live->adviser.controller)
        controller_add_workflow(live->adviser.controller, &workflow->graph, &goal, priors);
    controller_add_workflow(live->controller, &workflow->graph,
                            live->adviser.controller ? &adviser_plain_goal : &goal, priors);
    ledger_add_workflow(live->ledger, &workflow->graph);
    int result = record_workflow(live->record, workflow, &goal, priors, error);
    priors_free(priors);
    return result < 0 ? -1 : live->engine->ops->add_workflow(live->engine, workflow, error);
}

static int announce_next(Live *live, Error *error)
{
    LiveFlow *owner = &live->flows.items[live->announced];
    const FlowOrigin *origin = &owner->origin;
    if (undeclared_undo(&live->aside, &owner->flow, live->checkpoints, live->quiet_unix_us, error) < 0)
        return -1;
    company_note_arrival(live, origin);
    if (owner->is_reopened)
        report(live, OBSERVED_TASK_STARTED, origin->workflow, origin->task);
    // Each of several workflows is opened again by a resume, and finds for itself what is left.
    bool is_frame = live->company.arrivals && origin->depth == 0;
    Priors priors = !is_frame && skip_what_is_done(live, owner)
                        ? learned_priors(&live->lessons, owner->workflow, &live->settings->cluster)
                        : (Priors){0};
    if (origin->earlier != NO_INDEX)
        replace_earlier(live, owner);
    if (origin->depth > 0)
        record_outer_task(live->record, origin->workflow, origin->task);
    return live_announce(live, &priors, error);
}

int live_add_workflow(Live *live, Workflow *workflow, const FlowOrigin *origin, Error *error)
{
    int result = flows_open(live, workflow, origin, error);
    if (result == 0 && origin->depth == 0 && live->engine->ops->reattach)
        result = reattach_jobs(live, error);
    while (result == 0 && live->announced < live->flows.count)
        result = announce_next(live, error);
    return result;
}

static void release_flow(LiveFlow *flow)
{
    if (!flow->workflow)
        return;
    flow_close(&flow->flow);
    workflow_destroy(flow->workflow);
    free(flow->underway_at);
    free(flow->success_us);
    flow->workflow = NULL;
}

void flows_drop_last(Live *live)
{
    release_flow(&live->flows.items[--live->flows.count]);
}

void live_forget_flow(Live *live, uint32_t workflow)
{
    // A profile is made at the end, from the kinds of every workflow.
    if (live->request->profiled_kind)
        return;
    ledger_close_workflow(live->ledger, workflow);
    record_close_workflow(live->record, workflow);
    release_flow(&live->flows.items[workflow]);
}

void live_free_flows(Live *live)
{
    for (size_t i = 0; i < live->flows.count; i++)
        release_flow(&live->flows.items[i]);
    vec_free(&live->flows);
    vec_free(&live->own_ends);
    vec_free(&live->passed);
    vec_free(&live->runner_words.text);
    free(live->runner_path);
}
