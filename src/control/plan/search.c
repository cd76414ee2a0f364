#include "control/plan/search.h"

#include "control/numbers.h"

// What a change must gain, so that noise in the futures does not switch nodes back and forth.
static double least_gain(const Outlook *outlook)
{
    return outlook->future_count == 1 ? 1e-5 : outlook->has_news ? 0.003 : 0.0005;
}

static void try_candidate(Search *search)
{
    if (plan_equal(&search->candidate.plan, &search->best.plan))
        return;
    appraise(&search->appraiser, &search->candidate, &search->best);
    if (!(search->candidate.cost < search->best.cost - least_gain(&search->outlook)))
        return;
    Appraisal loser = search->best;
    search->best = search->candidate;
    search->candidate = loser;
    search->improved = true;
    appraiser_focus(&search->appraiser, &search->best);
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
    move_seed(outlook, plan, (SeedOrder)search->seed_order, search->seed_nodes);
    plan->manner = (Manner){0, INFINITY, outlook->group_count > 1 ? 2 : INFINITY, 0};
    fit_sleep(search, 0);
    try_candidate(search);
    if (++search->seed_order < (outlook->group_count > 1 ? SEED_ORDERS : 1))
        return;
    search->seed_order = 0;
    search->seed_nodes -= (uint32_t)ceil(search->seed_nodes * 0.15);
}

void search_begin(Search *search, const Plan *plan, Thoroughness thoroughness, Random random)
{
    const Outlook *outlook = &search->outlook;
    appraiser_init(&search->appraiser, outlook);
    appraisal_init(&search->best, outlook, plan);
    appraisal_init(&search->candidate, outlook, plan);
    appraise(&search->appraiser, &search->best, NULL);
    appraiser_focus(&search->appraiser, &search->best);
    search->before = verdict_median(outlook, search->best.verdicts);
    search->improved = false;
    search->left = thoroughness;
    search->left.effort += search->appraiser.effort;
    search->seed_nodes = thoroughness.seeds || isinf(search->before.end_s) ? outlook->pool.count : 0;
    search->seed_order = 0;
    search->opening_moves = thoroughness.moves ? 3 : 0;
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
