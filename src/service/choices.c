#include "service/choices.h"

#include "model/summary.h"

static Goal merge_goals(const Goal *chosen, const Goal *stored)
{
    Goal goal = goal_has_aim(chosen) ? *chosen : *stored;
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

void setup_for_several(ControllerSetup *setup, const Tenants *tenants)
{
    setup->several = true;
    for (size_t i = 0; i < tenants->list.count; i++)
        setup->open_ended |= tenants->list.items[i].start.at_s > 0;
}

Goal goal_of_arrival(const Arrival *arrival, const ControllerSetup *setup)
{
    Goal goal = merge_goals(&arrival->goal, &setup->goal);
    // As for one workflow, a limit with no other aim asks for speed within it.
    goal.fastest |= !goal_has_aim(&goal) && !goal_is_default(&goal);
    goal.power_cap_w = goal.max_nodes = NAN;
    return goal;
}
