// Takes over the jobs that an earlier run left with a batch system, where running them again would gain
// nothing.
#include "base/system/clock.h"
#include "service/run/live.h"

// A subflow has nothing to undo, so its attempt is noted as failed from the start.
static bool is_as_it_began(const Live *live, Flow *flow, uint32_t task)
{
    const Checkpoint *last = checkpoints_find(live->checkpoints, flow_key(flow, task));
    bool is_subflow = flow->workflow->graph.needs[task].role == ROLE_SUBFLOW;
    return last && last->state == (is_subflow ? CHECKPOINT_FAILED : CHECKPOINT_CUT_SHORT) &&
           !last->end_unix_us && last->command == flow_command(flow, task) &&
           last->inputs == attempt_input_print(flow, task, NULL);
}

// The tasks that were under way, and would be the first to run now.
static Indices find_candidates(Live *live, LiveFlow *owner)
{
    const Graph *graph = &owner->workflow->graph;
    Indices skipped = {0}, tasks = {0};
    flows_find_skipped(live, owner, &skipped);
    bool *is_done = NEW(bool, graph->task_count);
    for (size_t i = 0; i < skipped.count; i++)
        is_done[skipped.items[i]] = true;
    for (uint32_t i = 0; i < graph->task_count; i++) {
        uint32_t task = graph->order[i];
        bool is_ready =
            !is_done[task] && (!graph->needs[task].is_final || skipped.count + 1 == owner->task_count);
        for (uint32_t j = graph->parents.start[task]; j < graph->parents.start[task + 1]; j++)
            is_ready &= is_done[graph->parents.items[j]];
        if (graph->needs[task].role == ROLE_JOIN)
            is_done[task] = is_ready;
        else if (is_ready && is_as_it_began(live, &owner->flow, task))
            vec_push(&tasks, task);
    }
    free(is_done);
    vec_free(&skipped);
    return tasks;
}

static JobClaim claim_for(const Live *live, uint32_t workflow, uint32_t task)
{
    uint64_t key = flow_key(&live->flows.items[workflow].flow, task);
    return (JobClaim){workflow, task, checkpoints_find(live->checkpoints, key)->start_unix_us};
}

// The flows that this opens are searched in their turn.
static int find_claims(Live *live, JobClaims *claims, Error *error)
{
    int result = 0;
    for (uint32_t workflow = 0; result == 0 && workflow < live->flows.count; workflow++) {
        const TaskNeeds *needs = live->flows.items[workflow].workflow->graph.needs;
        Indices tasks = find_candidates(live, &live->flows.items[workflow]);
        for (size_t i = 0; result == 0 && i < tasks.count; i++)
            if (needs[tasks.items[i]].role == ROLE_SUBFLOW)
                result = subflows_reopen(live, workflow, tasks.items[i], error);
            else
                vec_push(claims, claim_for(live, workflow, tasks.items[i]));
        vec_free(&tasks);
    }
    return result;
}

int reattach_jobs(Live *live, Error *error)
{
    JobClaims claims = {0};
    int result = live->request->mode == START_RESUMING ? find_claims(live, &claims, error) : 0;
    if (result == 0)
        result = live->engine->ops->reattach(live->engine, &claims, error);
    live->quiet_unix_us = clock_unix_us();
    for (size_t i = 0; result == 0 && i < claims.count; i++)
        attempt_adopt(live, claims.items[i].workflow, claims.items[i].task);
    if (result == 0 && claims.count)
        aside_notify(&live->aside, "took over %zu job%s of the earlier run", claims.count,
                     claims.count == 1 ? "" : "s");
    vec_free(&claims);
    return result;
}
