#include "control/plan/appraisal.h"

#include <string.h>

#include "control/numbers.h"

#define RESCUE_TRUST 0.8      // the chance that a plan which is going wrong is changed in time
#define MOST_RESCUE_DOUBT 0.3 // the most cost that the rest of that chance stands for

static Verdict judge(const Appraiser *appraiser, uint32_t index, Forecast outcome)
{
    const Outlook *outlook = appraiser->outlook;
    if (outlook->stake_count)
        return verdict_on_stakes(outlook, outcome, &appraiser->soonest_s[index * outlook->stake_count]);
    return verdict_on(outlook, &outlook->futures[index], outcome, appraiser->fastest_s[index]);
}

static Forecast play(Appraiser *appraiser, const Plan *plan, uint32_t index, bool rescue)
{
    Forecast outcome = forecast(appraiser->forecaster, plan, &appraiser->outlook->futures[index], rescue);
    appraiser->effort += outcome.effort;
    return outcome;
}

void appraiser_init(Appraiser *appraiser, const Outlook *outlook)
{
    uint32_t count = outlook->future_count;
    *appraiser = (Appraiser){.outlook = outlook,
                             .forecaster = forecaster_create(outlook),
                             .fastest_s = NEW(double, count),
                             .soonest_s = NEW(double, (size_t)count * outlook->stake_count),
                             .order = NEW(uint32_t, count),
                             .rescues = count > 1 && !outlook->staged && !outlook->stake_count};
    Plan all_on;
    plan_init(&all_on, &outlook->pool, outlook->group_count);
    for (uint32_t i = 0; i < count; i++) {
        double end_s =
            outlook->now_s > outlook->start_s || outlook->stake_count || pool_is_limited(&outlook->pool)
                ? INFINITY
                : outlook->futures[i].stock_s;
        for (int choosy = 0; choosy < (outlook->group_count > 1 ? 2 : 1); choosy++) {
            all_on.manner.rush_limit = choosy ? 2 : INFINITY;
            Forecast outcome = play(appraiser, &all_on, i, false);
            end_s = least(end_s, outcome.end_s);
            double *soonest_s = &appraiser->soonest_s[i * outlook->stake_count];
            for (uint32_t stake = 0; stake < outlook->stake_count; stake++)
                soonest_s[stake] = least(choosy ? soonest_s[stake] : INFINITY, outcome.parts[stake].end_s);
        }
        appraiser->fastest_s[i] = isfinite(end_s) ? end_s : 0;
        appraiser->order[i] = i;
    }
    plan_free(&all_on);
}

void appraiser_free(Appraiser *appraiser)
{
    forecaster_destroy(appraiser->forecaster);
    free(appraiser->fastest_s);
    free(appraiser->soonest_s);
    free(appraiser->order);
    *appraiser = (Appraiser){0};
}

void appraisal_init(Appraisal *appraisal, const Outlook *outlook, const Plan *plan)
{
    size_t cells = (size_t)outlook->future_count * outlook->pool.count;
    *appraisal = (Appraisal){.verdicts = NEW(Verdict, outlook->future_count),
                             .first_use_s = NEW(float, cells),
                             .last_end_s = NEW(float, cells),
                             .cost = INFINITY};
    plan_copy(&appraisal->plan, plan);
}

void appraisal_free(Appraisal *appraisal)
{
    plan_free(&appraisal->plan);
    free(appraisal->verdicts);
    free(appraisal->first_use_s);
    free(appraisal->last_end_s);
    *appraisal = (Appraisal){0};
}

static void note_use(Appraisal *appraisal, uint32_t index, const Uptime *nodes)
{
    uint32_t count = appraisal->plan.node_count;
    for (uint32_t node = 0; node < count; node++) {
        appraisal->first_use_s[index * count + node] = (float)nodes[node].first_use_s;
        appraisal->last_end_s[index * count + node] = (float)nodes[node].last_end_s;
    }
}

static Verdict appraise_future(Appraiser *appraiser, Appraisal *appraisal, uint32_t index)
{
    Forecast outcome = play(appraiser, &appraisal->plan, index, false);
    note_use(appraisal, index, outcome.nodes);
    Verdict verdict = judge(appraiser, index, outcome);
    if (!appraiser->rescues || verdict.penalty < 0.1 || isinf(verdict.end_s))
        return verdict;
    // A plan that is going wrong will be changed. That is not certain to come in time, so part of the miss
    // stays.
    Verdict rescued = judge(appraiser, index, play(appraiser, &appraisal->plan, index, true));
    double gain = most(verdict.cost - rescued.cost, 0);
    gain = most(RESCUE_TRUST * gain, gain - MOST_RESCUE_DOUBT);
    verdict.cost -= gain;
    verdict.penalty = most(verdict.penalty - gain, 0);
    return verdict;
}

void appraise(Appraiser *appraiser, Appraisal *appraisal, const Appraisal *rival)
{
    uint32_t count = appraiser->outlook->future_count;
    double total = 0, behind = 0, penalties_left = 0, gains = 0, best_gain = 0;
    for (uint32_t i = 0; rival && i < count; i++)
        penalties_left += rival->verdicts[i].penalty;
    appraisal->cost = INFINITY;
    for (uint32_t done = 1; done <= count; done++) {
        uint32_t index = appraiser->order[done - 1];
        Verdict verdict = appraisal->verdicts[index] = appraise_future(appraiser, appraisal, index);
        total += verdict.cost;
        if (!rival || done == count)
            continue;
        const Verdict *other = &rival->verdicts[index];
        double gain = (other->cost - other->penalty) - (verdict.cost - verdict.penalty);
        behind += verdict.cost - other->cost;
        penalties_left -= other->penalty;
        gains += gain;
        best_gain = done == 1 ? gain : most(best_gain, gain);
        // At best it saves a little more than it has so far, and avoids some of the rival's misses.
        double hope =
            (count - done) * (best_gain + gains / done) / 2 + (behind < 0 ? 1 : 0.3) * penalties_left;
        if (isinf(verdict.end_s) || (done >= 3 && behind > hope - 1e-4 * count))
            return;
    }
    appraisal->cost = total / count;
}

void appraise_use(Appraiser *appraiser, Appraisal *appraisal)
{
    uint32_t count = appraiser->outlook->future_count, few = count < 4 ? count : 4,
             nodes = appraisal->plan.node_count;
    for (uint32_t i = 0; i < few; i++)
        note_use(appraisal, i, play(appraiser, &appraisal->plan, i, false).nodes);
    for (uint32_t i = few; i < count; i++)
        memcpy(&appraisal->first_use_s[i * nodes], &appraisal->first_use_s[i % few * nodes],
               nodes * sizeof(float));
}

void appraiser_focus(Appraiser *appraiser, const Appraisal *best)
{
    const Outlook *outlook = appraiser->outlook;
    uint32_t count = outlook->future_count;
    Heap by_lateness = {0};
    for (uint32_t i = 0; i < count; i++) {
        double allowed_s =
            most(least(outlook->futures[i].deadline_s, 1e12), appraiser->fastest_s[i]) - outlook->now_s;
        heap_push(
            &by_lateness,
            (int64_t)(-1e9 * least((best->verdicts[i].end_s - outlook->now_s) / most(allowed_s, 1e-3), 1e3)),
            i);
    }
    // The tightest futures take the even places from the front, and the loosest the odd ones.
    for (uint32_t rank = 0; rank < count; rank++)
        appraiser->order[rank < (count + 1) / 2 ? 2 * rank : 2 * (count - 1 - rank) + 1] =
            (uint32_t)heap_pop(&by_lateness).value;
    vec_free(&by_lateness);
}

static double quantile(double *values, uint32_t count, double share)
{
    for (uint32_t i = 1; i < count; i++) {
        double value = values[i];
        uint32_t at = i;
        for (; at > 0 && values[at - 1] > value; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
    return values[(uint32_t)least(share * count, count - 1)];
}

double use_quantile(const Outlook *outlook, const float *rows, uint32_t node, double share)
{
    double values[MOST_FUTURES] = {0};
    for (uint32_t i = 0; i < outlook->future_count; i++)
        values[i] = rows[i * outlook->pool.count + node];
    return quantile(values, outlook->future_count, share);
}

Verdict verdict_median(const Outlook *outlook, const Verdict *verdicts)
{
    double ends[MOST_FUTURES] = {0}, joules[MOST_FUTURES] = {0};
    for (uint32_t i = 0; i < outlook->future_count; i++) {
        ends[i] = verdicts[i].end_s;
        joules[i] = verdicts[i].joules;
    }
    return (Verdict){quantile(ends, outlook->future_count, 0.5), quantile(joules, outlook->future_count, 0.5),
                     0, 0};
}

double verdict_mean_penalty(const Outlook *outlook, const Verdict *verdicts)
{
    double sum = 0;
    for (uint32_t i = 0; i < outlook->future_count; i++)
        sum += verdicts[i].penalty;
    return sum / outlook->future_count;
}
