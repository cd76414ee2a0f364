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

int setup_for_several(ControllerSetup *setup, double last_arrival_s, Error *error)
{
    if (!isnan(setup->goal.budget_j) || !isnan(setup->goal.save))
        return error_set(error, ERROR_INPUT,
                         "a budget or a saving is a goal for one workflow; give each of several a deadline, "
                         "a slowdown or fastest");
    setup->several = true;
    setup->open_ended = last_arrival_s > 0;
    return 0;
}

Goal goal_of_arrival(const Arrival *arrival, const ControllerSetup *setup)
{
    Goal goal = merge_goals(&arrival->goal, &setup->goal);
    // As for one workflow, a limit with no other aim asks for speed within it.
    goal.fastest |= isnan(goal.deadline_s) && isnan(goal.slowdown) &&
                    (!isnan(goal.power_cap_w) || !isnan(goal.max_nodes));
    goal.power_cap_w = goal.max_nodes = NAN;
    return goal;
}
