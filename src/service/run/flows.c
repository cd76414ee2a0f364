#include "record/learned.h"
#include "service/resume/skips.h"
#include "service/resume/undeclared.h"
#include "service/run/live.h"

// Returns whether anything is left to run.
static bool skip_what_is_done(Live *live, Flow *flow)
{
    Indices skipped = {0};
    if (live->request->mode == START_RESUMING)
        skips_find(flow, live->checkpoints, &skipped);
    for (size_t i = 0; i < skipped.count; i++)
        vec_push(&live->unreported, (Observation){.time_us = live->now_us,
                                                  .kind = OBSERVED_TASK_SKIPPED,
                                                  .workflow = (uint32_t)live->flows.count - 1,
                                                  .task = skipped.items[i],
                                                  .node = NO_INDEX});
    live->skipped += (uint32_t)skipped.count;
    free(skipped.items);
    return skipped.count < workflow_task_count(flow->workflow);
}

int live_add_workflow(Live *live, Workflow *workflow, const char *scope, Error *error)
{
    vec_push(&live->flows,
             (LiveFlow){.workflow = workflow, .underway_at = NEW(uint32_t, workflow->graph.task_count)});
    Flow *flow = &live->flows.items[live->flows.count - 1].flow;
    if (flow_open(flow, workflow, scope, error) < 0 ||
        undeclared_undo(&live->aside, flow, live->checkpoints, live->quiet_unix_us, error) < 0)
        return -1;
    Priors priors =
        skip_what_is_done(live, flow) ? learned_priors(workflow, &live->settings->cluster) : (Priors){0};
    controller_add_workflow(live->controller, &workflow->graph, &live->setup.goal, &priors);
    ledger_add_workflow(live->ledger, &workflow->graph);
    int result = record_workflow(live->record, workflow, &live->setup.goal, &priors, error);
    priors_free(&priors);
    return result < 0 ? -1 : live->engine->ops->add_workflow(live->engine, workflow, error);
}

void live_free_flows(Live *live)
{
    for (size_t i = 0; i < live->flows.count; i++) {
        flow_close(&live->flows.items[i].flow);
        workflow_destroy(live->flows.items[i].workflow);
        free(live->flows.items[i].underway_at);
    }
    vec_free(&live->flows);
}
