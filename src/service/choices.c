#include "service/choices.h"

static Goal merge_goals(const Goal *chosen, const Goal *stored)
{
    bool has_aim = chosen->fastest || !isnan(chosen->deadline_s) || !isnan(chosen->slowdown) ||
                   !isnan(chosen->budget_j) || !isnan(chosen->save);
    Goal goal = has_aim ? *chosen : *stored;
    goal.power_cap_w = isnan(chosen->power_cap_w) ? stored->power_cap_w : chosen->power_cap_w;
    goal.max_nodes = isnan(chosen->max_nodes) ? stored->max_nodes : chosen->max_nodes;
    return goal;
}

ControllerSetup choices_to_setup(const Choices *choices, const Settings *settings, EngineTraits traits)
{
    return (ControllerSetup){
        .cluster = &settings->cluster,
        .policy = choices->policy,
        .goal = merge_goals(&choices->goal, &settings->goal),
        .traits = traits,
        .seed = choices->seed,
        .retries = settings->retries,
        .idle_timeout_s = choices->idle_timeout_s,
        .ignored = choices->ignored,
    };
}
