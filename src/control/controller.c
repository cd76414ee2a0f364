#include "control/controller.h"

#include <string.h>

#include "base/text.h"
#include "control/analyse.h"
#include "control/monitor.h"
#include "control/policy/policy.h"

struct Controller {
    Knowledge knowledge;
    const Policy *policy;
    void *policy_state;
};

const char *controller_policy_name(size_t index)
{
    return policy_at(index) ? policy_at(index)->name : NULL;
}

static const Policy *find_policy(const char *name, Error *error)
{
    Text known = {0};
    const Policy *policy;
    for (size_t i = 0; (policy = policy_at(i)) && name && strcmp(policy->name, name) != 0; i++)
        text_add_format(&known, "%s%s", i ? ", " : "", policy->name);
    if (!policy)
        error_set(error, ERROR_INPUT, "unknown policy '%s'; the policies are %s", name, text_string(&known));
    vec_free(&known);
    return policy;
}

Controller *controller_create(const ControllerSetup *setup, Error *error)
{
    const Policy *policy = find_policy(setup->policy, error);
    if (!policy)
        return NULL;
    if (setup->cluster->node_count == 0) {
        error_set(error, ERROR_INPUT, "the settings have no nodes");
        return NULL;
    }
    Controller *controller = NEW(Controller, 1);
    knowledge_init(&controller->knowledge, setup);
    controller->knowledge.order = policy->order;
    controller->policy = policy;
    controller->policy_state = policy->create ? policy->create(&controller->knowledge) : NULL;
    return controller;
}

void controller_destroy(Controller *controller)
{
    if (!controller)
        return;
    (controller->policy->destroy ? controller->policy->destroy : free)(controller->policy_state);
    knowledge_free(&controller->knowledge);
    free(controller);
}

void controller_add_workflow(Controller *controller, const Graph *graph, const Goal *goal,
                             const Priors *priors)
{
    knowledge_add_flow(&controller->knowledge, graph, goal, priors);
}

const Decisions *controller_step(Controller *controller, int64_t now_us, const Observation *seen,
                                 size_t count)
{
    Knowledge *knowledge = &controller->knowledge;
    Decisions *decisions = &knowledge->decisions;
    decisions->findings.count = decisions->actions.count = knowledge->touched_nodes.count = 0;
    decisions->next_step_us = NEVER_US;

    monitor(knowledge, now_us, seen, count);
    analyse_tasks(knowledge);
    analyse_nodes(knowledge);
    decide_endings(knowledge);
    if ((knowledge->flows_left || knowledge->setup.open_ended) && !knowledge->stopping) {
        controller->policy->plan(knowledge, controller->policy_state);
        analyse_await_boots(knowledge);
    }
    return decisions;
}

ControllerStatus controller_status(const Controller *controller)
{
    const Knowledge *knowledge = &controller->knowledge;
    return (ControllerStatus){.finished = knowledge->flows_left == 0,
                              .tasks = knowledge->task_count,
                              .done = knowledge->done,
                              .failed = knowledge->failed,
                              .running = (uint32_t)knowledge->attempts.count - knowledge->unpinned,
                              .end_s = knowledge->end_s,
                              .stock_s = knowledge->stock_s,
                              .stock_j = knowledge->stock_j};
}

double controller_stock_share_j(const Controller *controller, uint32_t workflow)
{
    return controller->knowledge.flows.items[workflow].stock_j;
}

bool controller_pins_tasks(const Controller *controller)
{
    const Knowledge *knowledge = &controller->knowledge;
    if (!knowledge->setup.traits.has_queue || pool_is_limited(&knowledge->pool))
        return true;
    if (controller->policy == policy_at(0))
        return adaptive_has_lever(knowledge);
    return strcmp(controller->policy->name, "stock") != 0;
}
