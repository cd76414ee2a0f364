#include "control/plan/search.h"

#include "control/numbers.h"

#define DEFERRAL_WORTH 0.015 // as a share of the energy

enum {
    LARGE_POOL = 500 // nodes
};

// What a change must gain, so that noise in the futures does not switch nodes back and forth.
static double least_gain(const Outlook *outlook)
{
    return outlook->future_count == 1 ? 1e-5 : outlook->has_news ? 0.003 : 0.0005;
}

// A doubted type of node may add to the nodes that the stock schedule would fill before it, but not replace
// them.
static bool is_prudent(const Outlook *outlook, const Plan *plan)
{
    double from_s = INFINITY, cores_before = 0, cores_needed = 0, cores_open = 0;
    for (uint32_t node = 0; node < plan->node_count; node++) {
        const Readiness *ready = &outlook->nodes[node];
        if (ready->usable && !ready->doubted)
            cores_before += outlook->pool.hosts[node].node->cores;
        if (ready->doubted && !window_is_closed(plan->windows[node], outlook->now_s)) {
            from_s = least(from_s, most(plan->windows[node].from_s, ready->ready_s));
            cores_needed = cores_before;
        }
    }
    for (uint32_t node = 0; node < plan->node_count; node++)
        if (outlook->nodes[node].usable && !outlook->nodes[node].doubted &&
            isinf(plan->windows[node].until_s) &&
            plan->windows[node].from_s <= most(from_s, outlook->nodes[node].ready_s))
            cores_open += outlook->pool.hosts[node].node->cores;
    return isinf(from_s) || pool_is_limited(&outlook->pool) || cores_open >= cores_needed;
}

static void try_for_gain(Search *search, double gain)
{
    if (plan_equal(&search->candidate.plan, &search->best.plan) ||
        !is_prudent(&search->outlook, &search->candidate.plan))
        return;
    appraise(&search->appraiser, &search->candidate, gain < 0 ? NULL : &search->best);
    if (!(search->candidate.cost < search->best.cost - gain))
        return;
    Appraisal loser = search->best;
    search->best = search->candidate;
    search->candidate = loser;
    search->improved = true;
    appraiser_focus(&search->appraiser, &search->best);
}

static void try_candidate(Search *search)
{
    try_for_gain(search, least_gain(&search->outlook));
}

// The first tasks to end show how far off the earlier run's times are. Costly nodes that can wait for that at
// little cost may then turn out not to be needed.
static void try_deferring(Search *search)
{
    const Outlook *outlook = &search->outlook;
    if (outlook->has_news || outlook->staged || outlook->stake_count)
        return;
    if (outlook->now_s > outlook->start_s) {
        move_do_without(outlook, &search->candidate.plan);
        try_candidate(search);
    } else if (outlook->future_count > 1) {
        move_defer(outlook, &search->candidate.plan);
        try_for_gain(search, -DEFERRAL_WORTH);
    }
}

static void fit_sleep(Search *search, double share)
{
    appraise_use(&search->appraiser, &search->candidate);
    move_sleep_until_used(&search->outlook, &search->candidate.plan, &search->candidate, share);
}

// Seeds come in a ladder of sizes, the largest first.
static void try_seed(Search *search)
{
    const Outlook *outlook = &search->outlook;
    Plan *plan = &search->candidate.plan;
    static const double rush_limits[] = {INFINITY, 1.5, 3};
    size_t variants = outlook->group_count == 1                   ? 1
                      : search->seed_nodes == outlook->pool.count ? 6
                                                                  : SEED_ORDERS;
    move_seed(outlook, plan, (SeedOrder)(search->seed_order % SEED_ORDERS), search->seed_nodes);
    plan->manner = MANNER_HASTY;
    plan->manner.spares_gpus = outlook->shape.largest.gpus > 0;
    if (outlook->group_count > 1)
        plan->manner.rush_limit =
            rush_limits[(search->seed_order + search->seed_nodes) % COUNT_OF(rush_limits)];
    fit_sleep(search, 0);
    try_candidate(search);
    if (++search->seed_order < variants)
        return;
    search->seed_order = 0;
    search->seed_nodes -= (uint32_t)ceil(search->seed_nodes * 0.15);
    // Each forecast costs as much as the pool is large, and no plan uses more nodes than there are tasks.
    if (outlook->pool.count > LARGE_POOL && search->seed_nodes > outlook->shape.task_count)
        search->seed_nodes = outlook->shape.task_count;
}

// The nearest thing to a deadline that is out of reach is the soonest end.
static bool must_hurry(const Search *search)
{
    uint32_t hopeless = 0;
    for (uint32_t i = 0; i < search->outlook.future_count; i++)
        hopeless += deadline_is_hopeless(&search->outlook, search->appraiser.fastest_s[i]);
    return hopeless > NEARLY_ALL * search->outlook.future_count;
}

void search_begin(Search *search, const Plan *plan, Thoroughness thoroughness, Random random)
{
    const Outlook *outlook = &search->outlook;
    appraiser_init(&search->appraiser, outlook);
    search->outlook.goal.fastest |= must_hurry(search);
    appraisal_init(&search->best, outlook, plan);
    appraisal_init(&search->candidate, outlook, plan);
    appraise(&search->appraiser, &search->best, NULL);
    appraiser_focus(&search->appraiser, &search->best);
    search->before = verdict_median(outlook, search->best.verdicts);
    search->improved = false;
    search->left = thoroughness;
    search->left.effort += search->appraiser.effort;
    search->seed_nodes =
        thoroughness.seeds || isinf(search->before.end_s) ||
                (thoroughness.moves && verdict_mean_penalty(outlook, search->best.verdicts) > 1.5)
            ? outlook->pool.count
            : 0;
    search->seed_order = 0;
    search->may_change = thoroughness.moves > 0;
    search->opening_moves = search->may_change ? 5 : 0;
    search->random = random;
}

bool search_advance(Search *search, size_t effort)
{
    static const double sleep_shares[] = {0.5, 0.2, 0};
    const Outlook *outlook = &search->outlook;
    Plan *plan = &search->candidate.plan;
    for (size_t start = search->appraiser.effort; search->appraiser.effort - start < effort;) {
        plan_copy(plan, &search->best.plan);
        if (search->seed_nodes) {
            try_seed(search);
        } else if (search->opening_moves > COUNT_OF(sleep_shares)) {
            // A plan that is going wrong is most often mended by the nodes that are still on, or else by all.
            search->opening_moves--;
            if (verdict_mean_penalty(outlook, search->best.verdicts) < 0.01)
                continue;
            move_reopen(outlook, plan, search->opening_moves > COUNT_OF(sleep_shares));
            fit_sleep(search, 0);
            try_candidate(search);
        } else if (search->opening_moves) {
            // Idle nodes are the usual reason for a new plan, so their sleep is always looked at.
            move_sleep_until_used(outlook, plan, &search->best, sleep_shares[--search->opening_moves]);
            try_candidate(search);
        } else if (search->left.moves && search->appraiser.effort < search->left.effort) {
            search->left.moves--;
            if (move_at_random(outlook, plan, &search->best, &search->random))
                fit_sleep(search, 0);
            try_candidate(search);
        } else {
            if (search->may_change)
                try_deferring(search);
            return true;
        }
    }
    return false;
}

void search_free(Search *search)
{
    appraisal_free(&search->best);
    appraisal_free(&search->candidate);
    appraiser_free(&search->appraiser);
    outlook_free(&search->outlook);
}
