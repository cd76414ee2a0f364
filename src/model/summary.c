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

bool summary_meets_goal(const Summary *summary, const Goal *goal, double stock_s, double stock_j)
{
    double slowdown = goal_is_default(goal) ? DEFAULT_SLOWDOWN : goal->slowdown;
    // fmin passes over NAN, which stands for a limit that is not stated or not known.
    double most_s = fmin(goal->deadline_s, stock_s * (1 + slowdown));
    double most_j = fmin(goal->budget_j, stock_j * (1 - goal->save));
    bool late = summary->makespan_s > most_s + 1e-6, costly = summary->energy.total_j > most_j * (1 + 1e-9);
    return summary->state == RUN_SUCCEEDED && !late && !costly;
}

const char *run_state_name(RunState state)
{
    static const char *const names[] = {"running", "succeeded", "failed", "stopped", "died"};
    return names[state];
}
