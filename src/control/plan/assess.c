#include "control/plan/assess.h"

#include "control/decide.h"
#include "control/numbers.h"

#define SURELY_OVER 1.05 // a forecast share of energy, over its budget

// True when `state` has just begun to hold.
static bool begins(bool *reported, bool state)
{
    bool fresh = state && !*reported;
    *reported = state;
    return fresh;
}

static void report(Knowledge *knowledge, FindingKind kind, double seen, double expected)
{
    report_finding(knowledge, kind, NO_TASK, NO_INDEX, seen, expected);
}

static void assess_shape(Knowledge *knowledge, const Outlook *outlook, Reported *reported)
{
    const Shape *shape = &outlook->shape;
    double cores = 0;
    for (uint32_t i = 0; i < outlook->pool.count; i++)
        cores += outlook->nodes[i].usable ? outlook->pool.hosts[i].node->cores : 0;
    if (begins(&reported->bottleneck,
               shape->path_s > shape->work_s / most(cores, 1) * (reported->bottleneck ? 1 : 2)) &&
        cores > 1 && shape->untimed_share < 0.5)
        report_finding(knowledge, FOUND_BOTTLENECK, shape->head, NO_INDEX, shape->path_s,
                       shape->work_s / cores);

    Normal drift = knowledge->runtimes.centres[FAMILY_REPEATED];
    if (begins(&reported->drift, reported->drift || fabs(drift.mean) > most(0.25, 3 * sqrt(drift.variance))))
        report(knowledge, FOUND_RUNTIMES_DRIFT, exp(drift.mean), 1);
}

// Stock's own time is always in reach, unless a limit keeps nodes from working.
static double firm_deadline_s(const Outlook *outlook, const Future *future)
{
    return pool_is_limited(&outlook->pool) ? future->deadline_s : outlook->goal.deadline_s;
}

static void assess_goal(Knowledge *knowledge, const Search *search, Reported *reported)
{
    const Outlook *outlook = &search->outlook;
    double count = outlook->future_count, too_soon = 0, too_small = 0;
    for (uint32_t i = 0; i < outlook->future_count; i++) {
        const Future *future = &outlook->futures[i];
        const Verdict *best = &search->best.verdicts[i];
        too_soon += least(search->appraiser.fastest_s[i], best->end_s) > firm_deadline_s(outlook, future);
        too_small += outlook->spent_j + best->joules > future->budget_j;
    }
    Verdict best = verdict_median(outlook, search->best.verdicts);
    double deadline_s = outlook->believed.deadline_s, budget_j = outlook->believed.budget_j;
    bool guessing = outlook->shape.untimed_share > 0.5;
    if (begins(&reported->too_soon,
               reported->too_soon || (too_soon > NEARLY_ALL * count &&
                                      (!guessing || outlook->now_s > outlook->goal.deadline_s))))
        report(knowledge, FOUND_DEADLINE_TOO_SOON, best.end_s, firm_deadline_s(outlook, &outlook->believed));
    if (begins(&reported->too_small, reported->too_small || (too_small > NEARLY_ALL * count &&
                                                             (!guessing || outlook->spent_j > budget_j))))
        report(knowledge, FOUND_BUDGET_TOO_SMALL, outlook->spent_j + best.joules, budget_j);
    if (begins(&reported->at_risk, search->before.end_s > deadline_s && isfinite(search->before.end_s) &&
                                       !guessing && (search->improved || !isnan(outlook->goal.deadline_s))) &&
        !reported->too_soon)
        report(knowledge, FOUND_DEADLINE_AT_RISK, search->before.end_s, deadline_s);
    knowledge->end_s = guessing || isinf(best.end_s) ? NAN : best.end_s;
    knowledge->stock_s = guessing ? NAN : outlook->believed.stock_s;
    knowledge->stock_j = guessing ? NAN : outlook->believed.stock_j;
}

static void assess_budgets(Knowledge *knowledge, const Search *search)
{
    const Outlook *outlook = &search->outlook;
    Forecast outcome = {0};
    for (uint32_t i = 0; i < outlook->stake_count; i++) {
        const Stake *stake = &outlook->stakes[i];
        Flow *flow = &knowledge->flows.items[stake->workflow];
        if (isinf(stake->budget_j) || flow->was_costly ||
            (flow->is_guessed && stake->spent_j < stake->budget_j))
            continue;
        if (!outcome.parts)
            outcome = forecast(search->appraiser.forecaster, &search->best.plan, &outlook->believed, false);
        double joules = stake->spent_j + stake_joules(outlook, outcome, i);
        flow->was_costly = isfinite(outcome.end_s) && joules > SURELY_OVER * stake->budget_j;
        if (flow->was_costly)
            report_finding(knowledge, FOUND_BUDGET_TOO_SMALL, (TaskRef){stake->workflow, NO_INDEX}, NO_INDEX,
                           joules, stake->budget_j);
    }
}

void assess(Knowledge *knowledge, const Search *search, Reported *reported)
{
    assess_shape(knowledge, &search->outlook, reported);
    if (knowledge->setup.several)
        assess_budgets(knowledge, search);
    else
        assess_goal(knowledge, search, reported);
}
