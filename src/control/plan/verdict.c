#include "control/plan/verdict.h"

#include "control/numbers.h"

#define UNFINISHED_COST 1e4
#define MISS_COST 0.5       // of any missed deadline
#define FORFEITED_SHARE 0.7 // of the saving, which a miss makes worthless
#define HOPELESS 1.03       // a deadline that the fastest plan passes by this much is missed anyway
#define SPENT_WEIGHT 0.3    // of what several workflows have spent, in the sum that a saving is a share of
#define CROWDED_HASTE 0.6   // what time counts against energy, on a pool that is always wanted

#define BUDGET_HASTE 0.25 // what its time counts, for one of several that wants speed within a budget

// No forecast shows the stalls of real daemons and disks, so a live run aims to end a little early.
#define LIVE_MARGIN_SHARE 0.01
#define MOST_LIVE_MARGIN_S 30.0

// A few futures cannot show every way of being late, so the edge of a limit is blurred by `width`.
static double miss_chance(double over, double width)
{
    return 1 / (1 + exp(clamp(-over / width, -30, 30)));
}

bool deadline_is_hopeless(const Outlook *outlook, double fastest_s)
{
    return outlook->has_news && fastest_s > HOPELESS * outlook->goal.deadline_s;
}

static double lateness_penalty(const Outlook *outlook, const Future *future, double end_s, double joules,
                               double fastest_s)
{
    // Where the work turns out too much for any plan, the miss is no plan's doing, and only the lateness
    // counts.
    if (deadline_is_hopeless(outlook, fastest_s))
        return MISS_COST * least(end_s / fastest_s - 1, 10);
    bool certain = outlook->future_count == 1 && !outlook->staged;
    double left_s = most(future->deadline_s - outlook->now_s, 1e-3);
    double doubt = certain ? 0.0005 : outlook->has_news ? 0.012 : outlook->staged ? 0.004 : 0.008;
    // Where the futures hardly differ, they give no margin of their own.
    double width_s = doubt * left_s + 1e-3, margin_s = (certain || outlook->staged ? 6 : 0.5) * width_s;
    if (outlook->traits.real_time)
        margin_s += least(LIVE_MARGIN_SHARE * (future->deadline_s - outlook->start_s), MOST_LIVE_MARGIN_S);
    double deadline_s = most(future->deadline_s - margin_s, fastest_s + (certain ? 6 : 1) * width_s);
    double allowed_s = deadline_s - outlook->start_s;
    double forfeit = MISS_COST + FORFEITED_SHARE * most(log(future->stock_j / joules), 0);
    // Beyond the miss itself, each second counts, and a long overrun more than in proportion.
    double late = least(most(end_s - deadline_s, 0) / allowed_s, 3);
    double overrun = least(most(end_s - least(deadline_s, future->deadline_s), 0) / allowed_s, 10);
    return miss_chance(end_s - deadline_s, width_s) * forfeit + 3 * late * least(4 * late, 1) + 2 * overrun;
}

static double budget_penalty(const Future *future, double joules, double joules_left)
{
    double over = log(joules / most(future->budget_j, 1e-3)), width = 0.006 * joules_left / joules + 0.001;
    return 2 * miss_chance(over + 4 * width, width) + 20 * most(over, 0);
}

Verdict verdict_on(const Outlook *outlook, const Future *future, Forecast outcome, double fastest_s)
{
    Verdict verdict = {outcome.end_s, outcome.joules, UNFINISHED_COST, UNFINISHED_COST};
    if (isinf(outcome.end_s))
        return verdict;
    double joules = outlook->spent_j + outcome.joules + 1e-3;
    double net_j = most(joules - outlook->standing_watts * (outcome.end_s - future->stock_s), 1e-3);
    bool timed = isfinite(future->deadline_s);
    verdict.penalty = timed ? lateness_penalty(outlook, future, outcome.end_s, net_j, fastest_s) : 0;
    if (isfinite(future->budget_j))
        verdict.penalty += budget_penalty(future, joules, outcome.joules);
    // With a limit on time, energy is to be least. Otherwise time is, and energy only breaks ties.
    double time_cost = log(outcome.end_s - outlook->start_s + 1e-3);
    verdict.cost = verdict.penalty + (timed && !outlook->goal.fastest ? log(net_j) + 0.003 * time_cost
                                                                      : time_cost + 0.02 * log(net_j));
    return verdict;
}

static double stake_penalty(const Outlook *outlook, const Stake *stake, double end_s, double fastest_s)
{
    double width_s = 0.02 * most(stake->due_s - outlook->now_s, 0) + 0.5;
    // Workflows that are yet to come will take some of the room.
    double margin_s = (3 + 12 * outlook->crowding) * width_s;
    double due_s = most(stake->due_s - margin_s, fastest_s + width_s);
    // Against the time left and not its age, or a backlog would make its own growth look cheap.
    double late = least(most(end_s - due_s, 0) / most(due_s - outlook->now_s, 1), 10);
    return (stake->is_late ? 0 : miss_chance(end_s - due_s, width_s)) + 3 * late;
}

double stake_joules(const Outlook *outlook, Forecast outcome, uint32_t stake)
{
    double tasks_j = 1e-9,
           above_floor_j = outcome.joules - outlook->floor_watts * (outcome.end_s - outlook->now_s);
    for (uint32_t i = 0; i < outlook->stake_count; i++)
        tasks_j += outcome.parts[i].joules;
    return most(above_floor_j, 0) * outcome.parts[stake].joules / tasks_j +
           part_of_steady_draw(outcome.parts, outlook->stake_count, stake, outlook->floor_watts);
}

// A budget that is far out of reach must not cost the others their deadlines.
static double stake_budget_penalty(const Stake *stake, double joules_left)
{
    double joules = stake->spent_j + joules_left + 1e-3;
    double over = log(joules / most(stake->budget_j, 1e-3)), width = 0.012 * joules_left / joules + 0.002;
    return 0.6 * miss_chance(over + 4 * width, width) + 1.5 * most(over, 0);
}

Verdict verdict_on_stakes(const Outlook *outlook, Forecast outcome, const double *fastest_s)
{
    Verdict verdict = {outcome.end_s, outcome.joules, UNFINISHED_COST, UNFINISHED_COST};
    if (isinf(outcome.end_s))
        return verdict;
    double haste = verdict.penalty = 0;
    for (uint32_t i = 0; i < outlook->stake_count; i++) {
        const Stake *stake = &outlook->stakes[i];
        if (stake->is_timed)
            verdict.penalty += stake_penalty(outlook, stake, outcome.parts[i].end_s, fastest_s[i]);
        else
            haste += BUDGET_HASTE * log(outcome.parts[i].end_s - stake->arrived_s + 1e-3);
        if (isfinite(stake->budget_j))
            verdict.penalty += stake_budget_penalty(stake, stake_joules(outlook, outcome, i));
    }
    // A pool that stays draws its least however soon the work ends, and work that is put off may meet more.
    double joules =
        outcome.joules - (outlook->open_ended ? outlook->floor_watts * (outcome.end_s - outlook->now_s) : 0);
    // A wish for speed outweighs the others' thrift, unless nearly all the work is theirs.
    double thrift = most(pow(outlook->timed_share, 4), 0.01);
    verdict.cost = verdict.penalty + haste +
                   thrift * log(most(joules + SPENT_WEIGHT * outlook->spent_j, 1e-3)) +
                   (0.003 + CROWDED_HASTE * outlook->crowding) * log(outcome.end_s - outlook->start_s + 1e-3);
    return verdict;
}
