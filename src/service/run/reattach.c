// Takes over the jobs that an earlier run left with a batch system, where running them again would gain
// nothing.
#include "base/system/clock.h"
#include "service/run/live.h"

static bool is_as_it_began(const Live *live, Flow *flow, uint32_t task)
{
    const Checkpoint *last = checkpoints_find(live->checkpoints, flow_key(flow, task));
    return last && last->state == CHECKPOINT_CUT_SHORT && !last->end_unix_us &&
           last->command == flow_command(flow, task) && last->inputs == attempt_input_print(flow, task, NULL);
}

static void find_candidates(const Live *live, Flow *flow, const Indices *skipped, Indices *tasks)
{
    const Graph *graph = &flow->workflow->graph;
    bool *is_done = NEW(bool, graph->task_count);
    for (size_t i = 0; i < skipped->count; i++)
        is_done[skipped->items[i]] = true;
    for (uint32_t i = 0; i < graph->task_count; i++) {
        uint32_t task = graph->order[i];
        bool is_ready = !is_done[task];
        for (uint32_t j = graph->parents.start[task]; j < graph->parents.start[task + 1]; j++)
            is_ready &= is_done[graph->parents.items[j]];
        if (graph->needs[task].role == ROLE_JOIN)
            is_done[task] = is_ready;
        else if (is_ready && graph->needs[task].role == ROLE_WORK && is_as_it_began(live, flow, task))
            vec_push(tasks, task);
    }
    free(is_done);
}

int reattach_jobs(Live *live, Indices *adopted, Error *error)
{
    Flow *flow = &live->flows.items[0].flow;
    if (live->request->mode == START_RESUMING) {
        Indices skipped = {0};
        flows_find_skipped(live, live->flows.items, &skipped);
        find_candidates(live, flow, &skipped, adopted);
        vec_free(&skipped);
    }
    if (live->engine->ops->reattach(live->engine, flow->workflow, adopted, error) < 0)
        return -1;
    live->quiet_unix_us = clock_unix_us();
    for (size_t i = 0; i < adopted->count; i++)
        attempt_adopt(live, adopted->items[i]);
    if (adopted->count)
        aside_notify(&live->aside, "took over %zu job%s of the earlier run", adopted->count,
                     adopted->count == 1 ? "" : "s");
    return 0;
}
