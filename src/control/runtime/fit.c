// Fits each kind's slope, spread and levels, and what the kinds of a family have in common.
#include <stdlib.h>

#include "control/numbers.h"
#include "control/runtime/normal.h"
#include "control/runtime/runtimes.h"

#define USUAL_NOISE 0.15  // between two runs of one task
#define USUAL_SPREAD 0.25 // among tasks of one kind
#define SAME_FLOOR 0.02   // running tasks this close are counted together

// What a family's levels are like before any task has finished.
static const struct {
    double centre, centre_spread, spread;
} family_priors[FAMILY_COUNT] = {
    [FAMILY_REPEATED] = {0, 0.07, 0.03},
    [FAMILY_FAMILIAR] = {0, 0.4, 0.6},
    [FAMILY_NEW] = {2.7, 1.0, 1.8}, // about 15 s; one kind in twenty is outside 0.3 s to 15 min
};

// Running tasks of one cell whose residual is at least `value`.
typedef struct {
    size_t cell;
    double value, count;
} Floor;

typedef struct {
    const Floor *first, *end;
} Floors;

static double within(double count, double a, double b, double ab)
{
    return count > 0 ? ab - a * b / count : 0;
}

static void fit_noise(Runtimes *runtimes)
{
    // A kind whose earlier times hardly differ shows how small the noise must be.
    double prior = USUAL_NOISE, squares = 0, freedom = 0;
    for (uint32_t k = 0; k < runtimes->kinds.count; k++) {
        const KindModel *kind = &runtimes->kinds.items[k];
        if (kind->family != FAMILY_REPEATED || kind->base < log(10 * WORK_FLOOR_S))
            continue;
        if (kind->task_count >= 10)
            prior = least(prior, sqrt(kind->feature_variance) * (1 + 1 / sqrt(kind->task_count)));
        for (uint32_t g = 0; g < runtimes->groups.count; g++) {
            const Cell *cell = runtimes_cell(runtimes, k, g);
            double sum = cell->y - cell->x;
            squares += most(within(cell->count, sum, sum, cell->yy - 2 * cell->xy + cell->xx), 0);
            freedom += most(cell->count - 1, 0);
        }
    }
    runtimes->noise =
        runtimes_exact(runtimes) ? 0 : most(sqrt((6 * prior * prior + squares) / (6 + freedom)), 0.01);
}

static void fit_slope(Runtimes *runtimes, uint32_t k)
{
    KindModel *kind = &runtimes->kinds.items[k];
    if (kind->family == FAMILY_REPEATED) {
        kind->slope = 1;
        kind->as_earlier = runtimes_exact(runtimes);
        if (kind->earlier && !kind->as_earlier)
            earlier_fit(kind->earlier, runtimes->noise);
        return;
    }
    double xx = 0, xy = 0, yy = 0, freedom = 0;
    for (uint32_t g = 0; g < runtimes->groups.count; g++) {
        const Cell *cell = runtimes_cell(runtimes, k, g);
        xx += within(cell->count, cell->x, cell->x, cell->xx);
        xy += within(cell->count, cell->x, cell->y, cell->xy);
        yy += within(cell->count, cell->y, cell->y, cell->yy);
        freedom += most(cell->count - 1, 0);
    }
    // Time is taken to grow as the size to the power 0.5, give or take 0.4, until tasks show otherwise.
    double weight = (yy + 2 * square(USUAL_SPREAD)) / (freedom + 2) / square(0.4);
    kind->slope = clamp((xy + 0.5 * weight) / (xx + weight), 0, 2);
    for (uint32_t g = 0; g < runtimes->groups.count; g++) {
        Cell *cell = runtimes_cell(runtimes, k, g);
        cell->r = cell->y - kind->slope * cell->x;
        cell->rr = cell->yy - 2 * kind->slope * cell->xy + square(kind->slope) * cell->xx;
    }
}

static int compare_floors(const void *left, const void *right)
{
    const Floor *a = left, *b = right;
    return a->cell != b->cell ? (a->cell > b->cell) - (a->cell < b->cell)
                              : (a->value < b->value) - (a->value > b->value);
}

// By cell, and the highest first.
static size_t gather_floors(const Runtimes *runtimes, const Unfinished *unfinished, size_t count,
                            Floor *floors)
{
    for (size_t i = 0; i < count; i++) {
        const Unfinished *task = &unfinished[i];
        const KindModel *kind = &runtimes->kinds.items[task->kind];
        const Cell *cell = runtimes_cell(runtimes, task->kind, task->group);
        double y = log(task->seconds / cell->stated_pace + WORK_FLOOR_S) - kind->base;
        floors[i] = (Floor){(size_t)(cell - runtimes->cells.items), y - kind_offset(kind, task->feature), 1};
    }
    qsort(floors, count, sizeof *floors, compare_floors);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        Floor *last = kept ? &floors[kept - 1] : NULL;
        if (last && last->cell == floors[i].cell && last->value - floors[i].value < SAME_FLOOR)
            last->count++;
        else
            floors[kept++] = floors[i];
    }
    return kept;
}

// The likeliest level of a cell with finished tasks. Returns the log of the evidence for `spread`.
static double fit_level(const Cell *cell, Floors floors, double spread, Normal *level)
{
    double mean = cell->r / cell->count, z_level = 0, information = cell->count;
    // Newton's method on a concave likelihood, in units of the spread and from the mean of the finished.
    for (int round = 0; round < 8 && floors.first < floors.end; round++) {
        double gradient = -cell->count * z_level;
        information = cell->count;
        for (const Floor *floor = floors.first; floor < floors.end; floor++) {
            double z = (floor->value - mean) / spread - z_level, hazard = normal_hazard(z);
            gradient += floor->count * hazard;
            information += floor->count * hazard * (hazard - z);
        }
        z_level += gradient / information;
        if (fabs(gradient / information) < 0.02)
            break;
    }
    *level = (Normal){mean + z_level * spread, square(spread) / information};
    double squares = within(cell->count, cell->r, cell->r, cell->rr);
    double evidence = -(cell->count - 1) * log(spread) - 0.5 * log(information) -
                      0.5 * (squares / square(spread) + cell->count * square(z_level));
    for (const Floor *floor = floors.first; floor < floors.end; floor++)
        evidence += floor->count * normal_log_above((floor->value - level->mean) / spread);
    return evidence;
}

// With none finished: the level at which it is an even bet that none would have.
static double fit_bound(Floors floors, double spread)
{
    double bound = -INFINITY, count = 0;
    for (const Floor *floor = floors.first; floor < floors.end; floor++) {
        count += floor->count;
        bound = most(bound, floor->value + spread * normal_quantile(pow(0.5, 1 / count)));
    }
    return bound;
}

static void fit_spread(Runtimes *runtimes, uint32_t k, const Floors *floors)
{
    KindModel *kind = &runtimes->kinds.items[k];
    bool repeated = kind->family == FAMILY_REPEATED;
    double usual = !repeated                            ? USUAL_SPREAD
                   : kind->earlier && !kind->as_earlier ? kind->earlier->spread
                                                        : most(runtimes->noise, 1e-4);
    double best = -INFINITY, total = 0, logs[SPREAD_POINTS];
    for (int i = 0; i < SPREAD_POINTS; i++) {
        double offset = i - (SPREAD_POINTS - 1) / 2.0;
        kind->spreads[i] = usual * exp(offset * (repeated ? 0.35 : offset < 0 ? 0.75 : 0.55));
        logs[i] = -0.5 * square(offset / (repeated ? 0.9 : 1.5));
        for (uint32_t g = 0; g < runtimes->groups.count; g++) {
            Cell *cell = runtimes_cell(runtimes, k, g);
            if (cell->count > 0)
                logs[i] += fit_level(cell, floors[g], kind->spreads[i], &cell->level);
        }
        best = most(best, logs[i]);
    }
    for (int i = 0; i < SPREAD_POINTS; i++)
        total += kind->spread_weights[i] = exp(logs[i] - best);
    kind->spread = 0;
    for (int i = 0; i < SPREAD_POINTS; i++) {
        kind->spread_weights[i] /= total;
        kind->spread += kind->spread_weights[i] * kind->spreads[i];
    }
}

// Many kinds have a hard ceiling and a few quick tasks, and some have the reverse. The longest tasks tell
// which.
static void fit_reach(Runtimes *runtimes, uint32_t k, const Floors *floors)
{
    KindModel *kind = &runtimes->kinds.items[k];
    double top = 0, running = 0;
    for (uint32_t g = 0; g < runtimes->groups.count; g++) {
        const Cell *cell = runtimes_cell(runtimes, k, g);
        for (const Floor *floor = floors[g].first; cell->count > 0 && floor < floors[g].end; floor++) {
            running += floor->value > cell->level.mean - kind->spread ? floor->count : 0;
            top = most(top, floor->value - cell->level.mean);
        }
        top = cell->count > 0 ? most(top, cell->top - cell->level.mean) : top;
    }
    // The wider the spread, the likelier it is that quick tasks made it so.
    Normal prior = {-0.8 * least(kind->spread, 1), square(0.45)};
    kind->reach = kind->family == FAMILY_REPEATED ? (Normal){0, 0} : prior;
    if (kind->family == FAMILY_REPEATED || kind->finished < 5 || top <= 0)
        return;
    double seen = log(top / kind->spread / normal_quantile(pow(0.5, 1.0 / kind->finished)));
    double variance = 0.02 + 1.0 / kind->finished + (seen < prior.mean ? 20 * running / kind->finished : 0);
    kind->reach = normal_combine(prior, (Normal){seen, variance});
}

static void fit_kinds(Runtimes *runtimes, const Floor *floor, const Floor *end)
{
    size_t groups = runtimes->groups.count;
    Floors *floors = NEW(Floors, groups);
    for (uint32_t k = 0; k < runtimes->kinds.count; k++) {
        for (uint32_t g = 0; g < groups; g++) {
            floors[g].first = floor;
            while (floor < end && floor->cell == k * groups + g)
                floor++;
            floors[g].end = floor;
        }
        fit_spread(runtimes, k, floors);
        KindModel *kind = &runtimes->kinds.items[k];
        kind->unsized_doubt =
            sqrt(1 + square(kind->slope / kind->spread) * kind->size_squares / most(kind->sizes - 1, 1));
        for (uint32_t g = 0; g < groups; g++) {
            Cell *cell = runtimes_cell(runtimes, k, g);
            cell->bound = cell->count > 0 ? -INFINITY : fit_bound(floors[g], kind->spread);
            if (cell->count > 0)
                fit_level(cell, floors[g], kind->spread, &cell->level);
        }
        fit_reach(runtimes, k, floors);
    }
    free(floors);
}

// What a kind's own tasks say of its level; the variance is infinite if they say nothing.
static Normal own_level(const Runtimes *runtimes, uint32_t k)
{
    const KindModel *kind = &runtimes->kinds.items[k];
    double precision = 0, sum = 0, bound = -INFINITY;
    for (uint32_t g = 0; g < runtimes->groups.count; g++) {
        const Cell *cell = runtimes_cell(runtimes, k, g);
        const GroupModel *group = &runtimes->groups.items[g];
        bound = most(bound, cell->bound - group->slowness.mean);
        if (cell->count > 0) {
            double variance = cell->level.variance + group->slowness.variance + group_kind_variance(group);
            precision += 1 / variance;
            sum += (cell->level.mean - group->slowness.mean) / variance;
        }
    }
    if (precision > 0)
        return (Normal){sum / precision, 1 / precision};
    // Tasks that are overdue warn of the other kinds, even before one ends.
    bool overdue =
        kind->family == FAMILY_REPEATED && bound > 2 * family_priors[FAMILY_REPEATED].centre_spread;
    return (Normal){overdue ? bound : 0, overdue ? square(kind->spread) : INFINITY};
}

static void fit_family(Runtimes *runtimes, Family family)
{
    VEC(Normal) levels = {0};
    for (uint32_t k = 0; k < runtimes->kinds.count; k++) {
        const KindModel *kind = &runtimes->kinds.items[k];
        bool instant = family == FAMILY_REPEATED && kind->base < log(10 * WORK_FLOOR_S);
        Normal level = kind->family == family && !instant ? own_level(runtimes, k) : (Normal){0, INFINITY};
        if (isfinite(level.variance))
            vec_push(&levels, level);
    }
    double prior_mean = family_priors[family].centre,
           prior_variance = square(family_priors[family].centre_spread);
    double variance = square(family_priors[family].spread);
    Normal centre = {prior_mean, prior_variance};
    // Widen each prior where the evidence is far outside it, so that a wrong one is soon left behind.
    for (int round = 0; round < 4 && levels.count; round++) {
        double precision = 1 / prior_variance, sum = prior_mean / prior_variance, squares = 0;
        for (size_t i = 0; i < levels.count; i++) {
            precision += 1 / (levels.items[i].variance + variance);
            sum += levels.items[i].mean / (levels.items[i].variance + variance);
        }
        centre = (Normal){sum / precision, 1 / precision};
        for (size_t i = 0; i < levels.count; i++) {
            double trust = variance / (variance + levels.items[i].variance);
            squares += square(trust * (levels.items[i].mean - centre.mean)) + (1 - trust) * variance;
        }
        prior_variance = most(prior_variance, square(centre.mean - prior_mean));
        variance = (8 * square(family_priors[family].spread) + squares) / (8.0 + (double)levels.count);
    }
    bool certain = family == FAMILY_REPEATED && runtimes_exact(runtimes);
    runtimes->centres[family] = certain ? (Normal){0, 0} : centre;
    runtimes->family_spreads[family] = certain ? 1e-6 : sqrt(variance);
    vec_free(&levels);
}

void runtimes_fit(Runtimes *runtimes, const Unfinished *unfinished, size_t count)
{
    fit_noise(runtimes);
    for (uint32_t k = 0; k < runtimes->kinds.count; k++)
        fit_slope(runtimes, k);
    Floor *floors = NEW(Floor, count);
    fit_kinds(runtimes, floors, floors + gather_floors(runtimes, unfinished, count, floors));
    free(floors);
    runtimes_fit_slowness(runtimes);
    for (int family = 0; family < FAMILY_COUNT; family++)
        fit_family(runtimes, (Family)family);
    runtimes_believe(runtimes);
}
