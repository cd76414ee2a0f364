#include "model/summary.h"

bool goal_has_aim(const Goal *goal)
{
    return goal->fastest || !isnan(goal->deadline_s) || !isnan(goal->slowdown) || !isnan(goal->budget_j) ||
           !isnan(goal->save);
}

bool goal_is_default(const Goal *goal)
{
    return !goal_has_aim(goal) && isnan(goal->power_cap_w) && isnan(goal->max_nodes);
}

Allowance goal_allowance(const Goal *goal, double stock_s, double stock_j)
{
    double slowdown = goal_is_default(goal) ? DEFAULT_SLOWDOWN : goal->slowdown;
    // fmin passes over NAN.
    return (Allowance){fmin(goal->deadline_s, stock_s * (1 + slowdown)),
                       fmin(goal->budget_j, stock_j * (1 - goal->save))};
}

bool summary_is_within(const Summary *summary, Allowance allowed)
{
    return summary->state == RUN_SUCCEEDED && !(summary->makespan_s > allowed.seconds + 1e-6) &&
           !(summary->energy.total_j > allowed.joules * (1 + 1e-9));
}

const char *run_state_name(RunState state)
{
    static const char *const names[] = {"running", "succeeded", "failed", "stopped", "died"};
    return names[state];
}
