// Compares groups of nodes on the kinds of task that they have in common.
// Slowness is the log of how many times longer tasks take than the stated speed says.
#include "control/numbers.h"
#include "control/runtime/normal.h"
#include "control/runtime/runtimes.h"

#define GRID_STEP 0.04
#define SMALL_BOARD_WATTS 60.0 // below this a machine's cores are built for power, not speed

static double grid_value(int point)
{
    return (point - (SLOWNESS_POINTS - 1) / 2.0) * GRID_STEP;
}

// Before any timing, a type is about as fast as its class of machine, but now and then far slower.
typedef struct {
    double mean, spread, rare_share;
} SlownessPrior;

static const Normal rare_slowness = {0.6, 0.6 * 0.6};

static SlownessPrior prior_of(const GroupModel *group)
{
    if (group->source == SPEED_STATED)
        return (SlownessPrior){0, 0.005, 0.005};
    if (group->source == SPEED_LEARNED)
        return (SlownessPrior){0, 0.08, 0.02};
    const Node *node = group->example;
    double watts = most(node->busy_watts, 1), smallness = most(log(SMALL_BOARD_WATTS / watts), 0);
    // Among servers, more watts a core mostly means an older one. Very few watts may mean a little core.
    double core_watts = watts / node->cores, age = smallness > 0 ? 0 : log(core_watts / 10);
    return (SlownessPrior){0.35 * smallness + 0.08 * age - group->origin, 0.08 + 0.12 * smallness,
                           clamp(0.3 * square(4 / core_watts), 0.03, 0.3)};
}

double group_kind_variance(const GroupModel *group)
{
    if (group->source == SPEED_STATED)
        return square(0.005 + 0.2 * group->slowness.mean);
    return square(0.04 + 0.15 * fabs(group->slowness.mean - prior_of(group).mean) +
                  0.05 * fabs(prior_of(group).mean));
}

static double density(double value, double mean, double variance)
{
    return exp(-0.5 * square(value - mean) / variance) / sqrt(variance);
}

static void set_prior(GroupModel *group, const GroupModel *anchor)
{
    // The anchor is held at its mean, so its own doubt passes to the others.
    SlownessPrior own = prior_of(group), other = prior_of(anchor);
    double usual = most(square(own.spread) + square(other.spread), square(0.4 * GRID_STEP));
    double own_only = own.rare_share * (1 - other.rare_share),
           other_only = other.rare_share * (1 - own.rare_share);
    double both = own.rare_share * other.rare_share;
    for (int i = 0; i < SLOWNESS_POINTS; i++) {
        double value = grid_value(i) - own.mean;
        group->weights[i] = (1 - own_only - other_only - both) * density(value, 0, usual) +
                            own_only * density(value, rare_slowness.mean, usual + rare_slowness.variance) +
                            other_only * density(value, -rare_slowness.mean, usual + rare_slowness.variance) +
                            both * density(value, 0, usual + 2 * rare_slowness.variance);
    }
}

static void normalise(GroupModel *group)
{
    double total = 0, sum = 0, squares = 0;
    for (int i = 0; i < SLOWNESS_POINTS; i++)
        total += group->weights[i];
    for (int i = 0; i < SLOWNESS_POINTS; i++) {
        group->weights[i] /= total;
        sum += group->weights[i] * grid_value(i);
        squares += group->weights[i] * square(grid_value(i));
    }
    group->slowness = (Normal){sum, most(squares - sum * sum, 0)};
}

// The level of a kind according to the groups that are already fitted; the variance is infinite if none
// finished one.
static Normal fitted_level(const Runtimes *runtimes, uint32_t kind, const bool *fitted, double *bound)
{
    double precision = 0, sum = 0;
    *bound = -INFINITY;
    for (uint32_t g = 0; g < runtimes->groups.count; g++) {
        const Cell *cell = runtimes_cell(runtimes, kind, g);
        const GroupModel *group = &runtimes->groups.items[g];
        if (fitted[g])
            *bound = most(*bound, cell->bound - group->slowness.mean);
        if (fitted[g] && cell->count > 0) {
            double variance = cell->level.variance + group->slowness.variance + group_kind_variance(group);
            precision += 1 / variance;
            sum += (cell->level.mean - group->slowness.mean) / variance;
        }
    }
    const KindModel *model = &runtimes->kinds.items[kind];
    if (precision == 0 && model->family == FAMILY_REPEATED)
        return (Normal){0, square(0.1)};
    return precision > 0 ? (Normal){sum / precision, 1 / precision} : (Normal){0, INFINITY};
}

static void weigh_kind(const Runtimes *runtimes, uint32_t k, uint32_t g, const bool *fitted)
{
    GroupModel *group = &runtimes->groups.items[g];
    const KindModel *kind = &runtimes->kinds.items[k];
    const Cell *cell = runtimes_cell(runtimes, k, g);
    if (cell->count == 0 && isinf(cell->bound))
        return;
    double bound;
    Normal level = fitted_level(runtimes, k, fitted, &bound);
    bool both = cell->count > 0 && isfinite(level.variance);
    // An instant task takes no time anywhere.
    double seen =
        most(cell->count > 0 ? cell->level.mean : cell->bound, isfinite(level.variance) ? level.mean : bound);
    if (kind->base + seen < log(8 * WORK_FLOOR_S) ||
        (isinf(level.variance) && (cell->count == 0 || isinf(bound))))
        return;
    double variance = group_kind_variance(group) + square(0.4 * GRID_STEP) +
                      (both ? cell->level.variance + level.variance : square(kind->spread));
    for (int i = 0; i < SLOWNESS_POINTS; i++) {
        double slowness = grid_value(i), likelihood;
        double deviation = sqrt(variance + (group->source == SPEED_STATED ? 0 : square(0.1 * slowness)));
        if (both)
            likelihood = 1 / square(1 + square((cell->level.mean - level.mean - slowness) / deviation) / 5);
        else if (cell->count == 0)
            likelihood = exp(normal_log_above((cell->bound - level.mean - slowness) / deviation));
        else
            likelihood = exp(normal_log_above((bound + slowness - cell->level.mean) / deviation));
        group->weights[i] *= likelihood + 1e-4;
    }
    group->compared |= both;
    normalise(group);
}

// The group with the most finished tasks that is not fitted yet.
static uint32_t next_group(const Runtimes *runtimes, const double *finished, const bool *fitted)
{
    uint32_t best = NO_INDEX;
    for (uint32_t g = 0; g < runtimes->groups.count; g++)
        if (!fitted[g] && (best == NO_INDEX || finished[g] > finished[best]))
            best = g;
    return best;
}

static bool may_be_far_slower(const GroupModel *group, const GroupModel *first)
{
    double share = 0.05;
    return most(group_slowness_quantile(group, 1 - share) - first->slowness.mean,
                group->slowness.mean - group_slowness_quantile(first, share)) > log(1.5);
}

void runtimes_fit_slowness(Runtimes *runtimes)
{
    size_t count = runtimes->groups.count;
    bool *fitted = NEW(bool, count);
    double *finished = NEW(double, count);
    for (size_t i = 0; i < runtimes->cells.count; i++)
        finished[i % count] += runtimes->cells.items[i].count;
    double origin = count ? prior_of(&runtimes->groups.items[0]).mean : 0;
    for (size_t g = 0; g < count; g++)
        runtimes->groups.items[g].origin += origin;
    GroupModel *anchor = NULL;
    for (uint32_t g; (g = next_group(runtimes, finished, fitted)) != NO_INDEX; fitted[g] = true) {
        GroupModel *group = &runtimes->groups.items[g];
        bool certain = group->source == SPEED_STATED && (runtimes_exact(runtimes) || finished[g] == 0);
        group->slowness = (Normal){prior_of(group).mean, 0};
        group->compared = group->source != SPEED_UNKNOWN;
        if (anchor && !certain) {
            set_prior(group, anchor);
            normalise(group);
            for (uint32_t k = 0; k < runtimes->kinds.count; k++)
                weigh_kind(runtimes, k, g, fitted);
        }
        anchor = anchor ? anchor : group;
        anchor->compared |= group->compared;
    }
    // The stock schedule leans on the first group, so it is the measure of being on time.
    if (count)
        runtimes->groups.items[0].compared = true;
    for (uint32_t g = 0; g < count; g++)
        runtimes->groups.items[g].doubted =
            !runtimes->groups.items[g].compared &&
            may_be_far_slower(&runtimes->groups.items[g], &runtimes->groups.items[0]);
    free(fitted);
    free(finished);
}

double group_slowness_quantile(const GroupModel *group, double share)
{
    if (group->slowness.variance == 0)
        return group->slowness.mean;
    int i = 0;
    for (; i < SLOWNESS_POINTS - 1 && share > group->weights[i]; i++)
        share -= group->weights[i];
    // Within the point's own interval, unless the settings state the speed and nothing speaks against it.
    bool as_stated = group->source == SPEED_STATED && fabs(grid_value(i)) < 1.5 * GRID_STEP;
    return as_stated ? 0 : grid_value(i) + (least(share / group->weights[i], 1) - 0.5) * GRID_STEP;
}
