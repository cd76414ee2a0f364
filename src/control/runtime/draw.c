// Turns the fitted model into definite levels and paces: sampled ones for forecasts, central ones for
// dispatch.
#include "base/hash.h"
#include "control/numbers.h"
#include "control/runtime/normal.h"
#include "control/runtime/runtimes.h"

typedef enum {
    UNKNOWN_SLOWNESS,
    UNKNOWN_CENTRE,
    UNKNOWN_LEVEL,
    UNKNOWN_SPREAD,
    UNKNOWN_PACE,
    UNKNOWN_REACH,
} Unknown;

typedef struct {
    const Runtimes *runtimes;
    uint64_t seed;
    uint32_t index, count;
    double *slowness; // by group
    double centres[FAMILY_COUNT];
} Sampler;

static double share_of(const Sampler *sampler, Unknown unknown, size_t which)
{
    return stratified_share(hash_mix(sampler->seed + unknown) + which, sampler->index, sampler->count);
}

static double draw_above(Normal normal, double floor, double share)
{
    double deviation = sqrt(normal.variance);
    if (deviation == 0)
        return normal.mean;
    return normal.mean + deviation * normal_quantile_above((floor - normal.mean) / deviation, share);
}

static double kind_variance(const Runtimes *runtimes, uint32_t group)
{
    return runtimes_exact(runtimes) ? 1e-12 : group_kind_variance(&runtimes->groups.items[group]);
}

static Normal level_given_groups(const Sampler *sampler, uint32_t k, double *floor)
{
    const Runtimes *runtimes = sampler->runtimes;
    const KindModel *kind = &runtimes->kinds.items[k];
    Normal level = {sampler->centres[kind->family], square(runtimes->family_spreads[kind->family])};
    if (kind->family == FAMILY_REPEATED)
        level.variance += kind->earlier ? 0.5 * square(runtimes->noise) / kind->task_count : 0;
    *floor = -INFINITY;
    for (uint32_t g = 0; g < runtimes->groups.count; g++) {
        const Cell *cell = runtimes_cell(runtimes, k, g);
        double variance = kind_variance(runtimes, g);
        if (cell->count > 0)
            level = normal_combine(
                level, (Normal){cell->level.mean - sampler->slowness[g], cell->level.variance + variance});
        else if (kind->finished == 0)
            *floor = most(*floor, cell->bound - sampler->slowness[g] - kind->spread);
    }
    return level;
}

static void draw_paces(const Sampler *sampler, uint32_t k, double level, float *paces)
{
    const Runtimes *runtimes = sampler->runtimes;
    const KindModel *kind = &runtimes->kinds.items[k];
    for (uint32_t g = 0; g < runtimes->groups.count; g++) {
        const Cell *cell = runtimes_cell(runtimes, k, g);
        Normal slowness = {sampler->slowness[g], kind_variance(runtimes, g)};
        if (cell->count > 0)
            slowness = normal_combine(slowness, (Normal){cell->level.mean - level, cell->level.variance});
        double share = share_of(sampler, UNKNOWN_PACE, k * runtimes->groups.count + g);
        double value = slowness.mean + sqrt(slowness.variance) * normal_quantile(share);
        if (runtimes->groups.items[g].source == SPEED_UNKNOWN)
            value = most(value, cell->bound - level - kind->spread);
        paces[g] = (float)(cell->stated_pace * exp(value));
    }
}

static double draw_spread(const KindModel *kind, double share)
{
    int i = 0;
    for (; i < SPREAD_POINTS - 1 && share > kind->spread_weights[i]; i++)
        share -= kind->spread_weights[i];
    return kind->spreads[i];
}

static Sampler sampler_create(const Runtimes *runtimes, uint64_t seed, uint32_t index, uint32_t count)
{
    Sampler sampler = {runtimes, seed, index, count, NEW(double, runtimes->groups.count), {0}};
    for (uint32_t g = 0; g < runtimes->groups.count; g++)
        sampler.slowness[g] =
            group_slowness_quantile(&runtimes->groups.items[g], share_of(&sampler, UNKNOWN_SLOWNESS, g));
    for (size_t family = 0; family < FAMILY_COUNT; family++)
        sampler.centres[family] =
            draw_above(runtimes->centres[family], -INFINITY, share_of(&sampler, UNKNOWN_CENTRE, family));
    return sampler;
}

void runtimes_draw(const Runtimes *runtimes, uint64_t seed, uint32_t index, uint32_t count, Draw *draw)
{
    Sampler sampler = sampler_create(runtimes, seed, index, count);
    for (uint32_t k = 0; k < runtimes->kinds.count; k++) {
        double floor;
        Normal normal = level_given_groups(&sampler, k, &floor);
        double level = draw_above(normal, floor, share_of(&sampler, UNKNOWN_LEVEL, k));
        draw->levels[k] = (float)level;
        draw->spreads[k] =
            (float)draw_spread(&runtimes->kinds.items[k], share_of(&sampler, UNKNOWN_SPREAD, k));
        draw->upper_spreads[k] =
            draw->spreads[k] * (float)exp(draw_above(runtimes->kinds.items[k].reach, -INFINITY,
                                                     share_of(&sampler, UNKNOWN_REACH, k)));
        draw_paces(&sampler, k, level, &draw->paces[k * runtimes->groups.count]);
    }
    free(sampler.slowness);
}

void runtimes_believe(Runtimes *runtimes)
{
    Sampler sampler = sampler_create(runtimes, 0, 0, 1);
    // Dispatch does not count on a doubted group.
    double doubt = 0;
    for (uint32_t g = 0; g < runtimes->groups.count; g++)
        doubt = most(doubt, sqrt(runtimes->groups.items[g].slowness.variance));
    for (uint32_t g = 0; g < runtimes->groups.count; g++)
        sampler.slowness[g] += runtimes->groups.items[g].doubted ? 0.7 * doubt : 0;
    for (uint32_t k = 0; k < runtimes->kinds.count; k++) {
        KindModel *kind = &runtimes->kinds.items[k];
        double floor;
        Normal normal = level_given_groups(&sampler, k, &floor);
        double median = draw_above(normal, floor, 0.5);
        draw_paces(&sampler, k, median, &runtimes->paces.items[k * runtimes->groups.count]);
        kind->least_pace = INFINITY;
        for (uint32_t g = 0; g < runtimes->groups.count; g++)
            kind->least_pace = least(kind->least_pace, runtimes_paces(runtimes, k)[g]);
        // Towards the mean, which is above the median: a task that might be long should start early.
        kind->spread_of_level = sqrt(normal.variance);
        kind->level = median + 0.5 * least(normal.variance, 1.5) + 0.5 * least(square(kind->spread), 0.5);
    }
    free(sampler.slowness);
}
