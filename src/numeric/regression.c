#include "numeric/regression.h"

#include <string.h>

#include "base/containers/heap.h"

#define LEAST_SHARE 0.002    // of the time, for a column of one's own
#define PRIOR_SPREAD 0.5     // before the data, watts are taken to differ by this much of their mean
#define LEAST_NOISE 0.002    // of a step: no meter is trusted further
#define BLUR_SAFETY 1.5      // the blur is itself an estimate
#define MOST_INDEPENDENT 400 // rows: beyond this, what is wrong with the model no longer averages out

bool walk_next(Walk *walk, const Timeline *timeline, double start_s, double end_s)
{
    const Slice *slices = timeline->slices.items;
    if (!walk->slice) {
        while (walk->first < timeline->slices.count && slices[walk->first].end_s <= start_s)
            walk->first++;
        walk->next = walk->first;
    }
    walk->slice = walk->next < timeline->slices.count && slices[walk->next].start_s < end_s
                      ? &slices[walk->next]
                      : NULL;
    if (!walk->slice)
        return false;
    walk->part = (fmin(end_s, walk->slice->end_s) - fmax(start_s, walk->slice->start_s)) /
                 (walk->slice->end_s - walk->slice->start_s);
    walk->presences = timeline->presences.items + slice_first(timeline, walk->next++);
    walk->end = timeline->presences.items + walk->slice->end;
    return true;
}

// A subject has one column for running and one for waiting.
static uint32_t class_of(const Scene *scene, uint32_t activity)
{
    return activity_of(scene->subjects[activity_path(activity)], activity_waits(activity));
}

static double choose_columns(Regression *regression)
{
    const Scene *scene = regression->scene;
    const Timeline *timeline = scene->timeline;
    size_t class_count = 2 * (size_t)scene->subject_count;
    double *seconds = NEW(double, class_count), total_s = 0;
    for (size_t i = 0; i < timeline->presences.count; i++) {
        seconds[class_of(scene, timeline->presences.items[i].activity)] +=
            timeline->presences.items[i].seconds;
        total_s += timeline->presences.items[i].seconds;
    }
    Heap longest = {0};
    for (size_t i = 0; i < class_count; i++)
        if (seconds[i] >= LEAST_SHARE * total_s)
            heap_push(&longest, (int64_t)(-1e15 * seconds[i] / total_s), i);
    uint8_t *by_class = NEW(uint8_t, class_count);
    memset(by_class, COLUMN_REST, class_count);
    for (regression->size = COLUMN_REST + 1; longest.count && regression->size < MOST_COLUMNS;)
        by_class[heap_pop(&longest).value] = (uint8_t)regression->size++;
    regression->columns = NEW(uint8_t, 2 * (size_t)scene->path_count);
    for (uint32_t activity = 0; activity < 2 * scene->path_count; activity++)
        regression->columns[activity] = by_class[class_of(scene, activity)];
    free(by_class);
    free(seconds);
    vec_free(&longest);
    return total_s;
}

Regression regression_create(const Algebra *algebra, const Scene *scene, Steps rows)
{
    Regression regression = {algebra, scene, rows, .has_others = true};
    const Slice *slices = scene->timeline->slices.items;
    double start_s = slices[0].start_s, end_s = slices[scene->timeline->slices.count - 1].end_s;
    regression.mean_threads = fmax(1, choose_columns(&regression) / (end_s - start_s));
    double joules = 0, seconds = 0;
    for (const Step *row = rows.items; row < rows.items + rows.count; row++) {
        double inside_s = fmax(0, fmin(row->end_s, end_s) - fmax(row->start_s, start_s));
        joules += row->joules * inside_s / (row->end_s - row->start_s);
        seconds += inside_s;
    }
    regression.mean_watts = joules > 0 ? joules / seconds : 1e-9;
    return regression;
}

void regression_free(Regression *regression)
{
    vec_free(&regression->rows);
    free(regression->weights);
    free(regression->columns);
}

void regression_choose_rows(Regression *regression, double least_lag_s, double most_lag_s)
{
    const Timeline *timeline = regression->scene->timeline;
    const Steps *rows = &regression->rows;
    size_t at = 0;
    while (at < rows->count && rows->items[at].start_s - most_lag_s < timeline->slices.items[0].start_s)
        at++;
    regression->first_row = at;
    while (at < rows->count &&
           rows->items[at].end_s - least_lag_s <= timeline->slices.items[timeline->slices.count - 1].end_s)
        at++;
    regression->end_row = at;
}

static void fill_row(const Regression *regression, Walk *walk, Step row, double *seconds, double *blurs)
{
    seconds[COLUMN_BASE] = row.end_s - row.start_s;
    while (walk_next(walk, regression->scene->timeline, row.start_s, row.end_s)) {
        seconds[COLUMN_OTHERS] += regression->has_others ? walk->part * walk->slice->others_s : 0;
        for (const Presence *presence = walk->presences; presence < walk->end; presence++) {
            seconds[regression->columns[presence->activity]] += walk->part * presence->seconds;
            blurs[regression->columns[presence->activity]] += walk->part * presence->blur_s;
        }
    }
}

// Neither end of a row is known exactly. The fit must not learn from what a late or early end seems to take
// in.
static void blur_edge(const Regression *regression, Walk walk, double time_s, bool is_late, double *blurs)
{
    double seconds[MOST_COLUMNS] = {0}, ignored[MOST_COLUMNS] = {0};
    fill_row(regression, &walk, (Step){time_s - regression->edge_s / 2, time_s + regression->edge_s / 2, 0},
             seconds, ignored);
    for (size_t i = 0; i < regression->size; i++)
        blurs[i] += is_late ? seconds[i] : -seconds[i];
}

// The size that a column's watts may be expected to have.
static double usual_watts(const Regression *regression, size_t column)
{
    return regression->mean_watts / (column == COLUMN_BASE ? 1 : regression->mean_threads);
}

// A pull towards time shares settles whatever the data leave open. It weighs as much as one row would that
// put the watts within their usual size, given this much noise in a row.
static void solve_watts(const Regression *regression, Solution *solution, const double *moments, double noise)
{
    size_t size = regression->size, rows = regression->end_row - regression->first_row;
    double gram[MOST_COLUMNS * MOST_COLUMNS], pulled[MOST_COLUMNS];
    memcpy(gram, solution->gram, size * size * sizeof *gram);
    for (size_t i = 0; i < size; i++) {
        double usual = usual_watts(regression, i);
        double pull = rows ? fmax(1e-5 * solution->gram[0] / (double)rows, noise / (usual * usual)) : 1;
        gram[i * size + i] += pull;
        pulled[i] = moments[i] + (i == COLUMN_OTHERS ? 0 : pull * usual / 2);
    }
    algebra_solve_non_negative(regression->algebra, size, gram, pulled, solution->watts);
}

static double weight_of(const Regression *regression, size_t row)
{
    return regression->weights ? regression->weights[row] : 1;
}

static void find_misfit(const Regression *regression, const double *design, Solution *solution)
{
    double before = 0, products = 0;
    solution->misfit = 0;
    for (size_t i = regression->first_row; i < regression->end_row; i++, design += regression->size) {
        double residual = weight_of(regression, i) * regression->rows.items[i].joules -
                          algebra_dot(regression->size, design, solution->watts);
        solution->misfit += residual * residual;
        products += residual * before;
        before = residual;
    }
    solution->persistence = solution->misfit > 0 ? fmax(0, products / solution->misfit) : 0;
}

void regression_solve(const Regression *regression, double lag_s, Solution *solution)
{
    size_t size = regression->size, count = regression->end_row - regression->first_row;
    const Step *rows = regression->rows.items;
    double *design = NEW(double, (count * size)), moments[MOST_COLUMNS] = {0};
    *solution = (Solution){.lag_s = lag_s};
    Walk walk = {0};
    for (size_t i = 0; i < count; i++) {
        const Step *row = &rows[regression->first_row + i];
        double *seconds = &design[i * size], blurs[MOST_COLUMNS] = {0};
        fill_row(regression, &walk, (Step){row->start_s - lag_s, row->end_s - lag_s, 0}, seconds, blurs);
        blur_edge(regression, walk, row->start_s - lag_s + regression->edge_s / 2, hash_mix(i + 1) & 1,
                  blurs);
        blur_edge(regression, walk, row->end_s - lag_s, hash_mix(i + 1) & 2, blurs);
        double weight = weight_of(regression, regression->first_row + i);
        for (size_t j = 0; j < size; j++) {
            seconds[j] *= weight;
            blurs[j] *= weight;
            moments[j] += seconds[j] * weight * row->joules;
        }
        algebra_add_outer(size, seconds, solution->gram);
        algebra_add_outer(size, blurs, solution->blur);
    }
    for (int round = 0; round < 2; round++) {
        solve_watts(regression, solution, moments, count ? solution->misfit / (double)count : 0);
        find_misfit(regression, design, solution);
    }
    free(design);
}

// One look that was held up leaves its row far less sure than the others.
void regression_discount_blurred_rows(Regression *regression, const Solution *solution)
{
    if (solution->misfit <= 0)
        return;
    size_t count = regression->rows.count;
    double unblurred = solution->misfit / (double)(regression->end_row - regression->first_row) / 2, sum = 0;
    double *weights = regression->weights = NEW(double, count);
    Walk walk = {0};
    for (size_t i = 0; i < count; i++) {
        const Step *row = &regression->rows.items[i];
        double variance = unblurred;
        while (walk_next(&walk, regression->scene->timeline, row->start_s - solution->lag_s,
                         row->end_s - solution->lag_s)) {
            double blur_j = 0;
            for (const Presence *presence = walk.presences; presence < walk.end; presence++)
                blur_j += presence->blur_s * solution->watts[regression->columns[presence->activity]];
            variance += walk.part * blur_j * blur_j;
        }
        sum += weights[i] = 1 / variance;
    }
    for (size_t i = 0; i < count; i++)
        weights[i] = sqrt(weights[i] * (double)count / sum);
}

// Functions that are much shorter than the time between samples seem to vary from row to row by chance alone.
// That variation tells nothing, so it is taken out of the information before the variances are worked out.
void regression_weigh(const Regression *regression, const Solution *solution, Certainty *certainty)
{
    size_t size = regression->size;
    *certainty = (Certainty){0};
    for (size_t i = 0; i < size; i++)
        certainty->scales[i] = PRIOR_SPREAD * usual_watts(regression, i);
    for (size_t i = 0; i < size * size; i++)
        certainty->directions[i] = (solution->gram[i] - BLUR_SAFETY * solution->blur[i]) *
                                   certainty->scales[i / size] * certainty->scales[i % size];
    double information[MOST_COLUMNS], rows = (double)(regression->end_row - regression->first_row),
                                      spare = rows;
    bool has_directions = regression->algebra->eigen(size, certainty->directions, information);
    for (size_t i = 0; has_directions && i < size; i++)
        spare -= information[i] > 1e-9 * information[size - 1];
    double independent =
        fmin(MOST_INDEPENDENT, rows * (1 - solution->persistence) / (1 + solution->persistence));
    certainty->freedom = has_directions && spare >= 3 ? fmax(3, spare * independent / rows) : 0;
    double least_j = LEAST_NOISE * regression->mean_watts;
    double noise = certainty->freedom > 0
                       ? fmax(solution->misfit, least_j * least_j * solution->gram[0]) / certainty->freedom
                       : INFINITY;
    double pushes[MOST_COLUMNS];
    for (size_t i = 0; i < size; i++)
        pushes[i] = certainty->scales[i] * algebra_dot(size, &solution->blur[i * size], solution->watts);
    for (size_t i = 0; i < size; i++) {
        certainty->variances[i] = 1 / (1 + (certainty->freedom > 0 ? fmax(0, information[i]) / noise : 0));
        // Blur also draws fitted watts towards each other.
        if (certainty->freedom > 0 && information[i] > 0)
            certainty->bias[i] =
                algebra_dot(size, &certainty->directions[i * size], pushes) / (information[i] + noise);
    }
}

double regression_margin(const Regression *regression, const Certainty *certainty, const double *seconds)
{
    size_t size = regression->size;
    double scaled[MOST_COLUMNS], variance = 0, bias = 0;
    for (size_t i = 0; i < size; i++)
        scaled[i] = seconds[i] * certainty->scales[i];
    for (size_t i = 0; i < size; i++) {
        double along = algebra_dot(size, &certainty->directions[i * size], scaled);
        variance += along * along * certainty->variances[i];
        bias += along * certainty->bias[i];
    }
    double student = 1.96 + (certainty->freedom > 0 ? 2.4 / (certainty->freedom - 1) : 0);
    return student * sqrt(variance) + fabs(bias);
}
