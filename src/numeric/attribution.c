#include "numeric/attribution.h"

#include <string.h>

#include "numeric/regression.h"

#define SHORTEST_ROW_S 0.02
#define LONGEST_LAG_S 2.0
#define LEAST_EDGE_S 0.0003
#define CLOSE_READING 0.1 // of the energy: a reading that moves more than this from the fit is not taken
#define CLOSE_FIT 1.25    // a lag whose misfit is within this factor of the best one's may be the true one

enum {
    MOST_ROWS = 4000,
    READABLE_STEPS = 4, // of the meter, in a span that can be read at its edges
    LAG_STEPS = 20,
    LAG_HALVINGS = 6,    // of a step, around the best: in a cycle, a slight error of lag moves energy along
    LAG_STEPS_EARLY = 4, // a clock or a reading may also be a little ahead
    LAG_COUNT = LAG_STEPS_EARLY + LAG_STEPS + 1,
};

typedef struct {
    double joules, lag_margin_j;
    double seconds, share_s;
    double alone_s; // its share of each row, weighted by how much of that row it had
    double stray_j; // what the fit missed in the rows that it shared with others
    double row_s, blur;
    double columns_s[2]; // running and waiting
    uint8_t columns[2];
} Subject;

typedef struct {
    Regression regression;
    double total_j; // or NAN
    Subject *subjects;
    double misfits[LAG_COUNT], lag_step_s;
    Solution best, trial;
    Certainty certainty;
} Work;

static Attribution attribution_create(const Scene *scene)
{
    return (Attribution){NEW(double, scene->path_count), NEW(Verdict, scene->subject_count), 0, 0, 1};
}

void attribution_free(Attribution *attribution)
{
    free(attribution->path_j);
    free(attribution->verdicts);
}

static void scale_to(const Scene *scene, Attribution *result, double total_j)
{
    double sum_j = result->others_j;
    for (uint32_t path = 0; path < scene->path_count; path++)
        sum_j += result->path_j[path];
    double factor = isnan(total_j) || sum_j == 0 ? 1 : total_j / sum_j;
    for (uint32_t path = 0; path < scene->path_count; path++)
        result->path_j[path] *= factor;
    result->others_j *= factor;
    result->scaled_by = factor;
}

// Adds `factor` times what the fit expects over a span, unless `result` is NULL. Returns what it expects.
static double add_expected(const Regression *regression, const double *watts, Walk *walk, Step span,
                           double factor, Attribution *result)
{
    // A row whose activities were all fitted at 0 W still has its energy shared.
    double base_watts = watts[COLUMN_BASE] + 1e-9 * regression->mean_watts, sum_j = 0;
    while (walk_next(walk, regression->scene->timeline, span.start_s, span.end_s)) {
        double others_j = walk->part * walk->slice->others_s * watts[COLUMN_OTHERS];
        sum_j += others_j;
        if (result)
            result->others_j += factor * others_j;
        for (const Presence *presence = walk->presences; presence < walk->end; presence++) {
            double joules = walk->part * (presence->share_s * base_watts +
                                          presence->seconds * watts[regression->columns[presence->activity]]);
            sum_j += joules;
            if (result)
                result->path_j[activity_path(presence->activity)] += factor * joules;
        }
    }
    return sum_j;
}

// Each row's measured energy is shared in the proportions that the fit expects. Time that no row covers gets
// just what the fit expects, and so does a row that reaches outside the timeline, unless it holds less.
static Attribution share_out(const Work *work, const Solution *solution)
{
    const Regression *regression = &work->regression;
    const Timeline *timeline = regression->scene->timeline;
    double start_s = timeline->slices.items[0].start_s,
           end_s = timeline->slices.items[timeline->slices.count - 1].end_s;
    Attribution result = attribution_create(regression->scene);
    result.lag_s = solution->lag_s;
    Walk walk = {0};
    double shared_s = -INFINITY;
    for (size_t i = 0; i < regression->rows.count; i++) {
        Step row = regression->rows.items[i];
        row = (Step){row.start_s - solution->lag_s, row.end_s - solution->lag_s, row.joules};
        if (row.start_s > shared_s)
            add_expected(regression, solution->watts, &walk, (Step){shared_s, row.start_s, 0}, 1, &result);
        double expected_j = add_expected(regression, solution->watts, &walk, row, 0, NULL);
        double factor = expected_j > 0 ? row.joules / expected_j : 0;
        add_expected(regression, solution->watts, &walk, row,
                     row.start_s < start_s || row.end_s > end_s ? fmin(1, factor) : factor, &result);
        shared_s = row.end_s;
    }
    add_expected(regression, solution->watts, &walk, (Step){shared_s, INFINITY, 0}, 1, &result);
    scale_to(regression->scene, &result, work->total_j);
    return result;
}

static double lag_at(const Work *work, size_t step)
{
    return ((double)step - LAG_STEPS_EARLY) * work->lag_step_s;
}

static double try_lag(Work *work, double lag_s)
{
    regression_solve(&work->regression, lag_s, &work->trial);
    if (work->trial.misfit < work->best.misfit * (1 - 1e-6))
        work->best = work->trial;
    return work->trial.misfit;
}

// The search goes further while the longest lag is clearly the best.
static void find_lag(Work *work, double reach_s)
{
    for (bool goes_on = true; goes_on; reach_s *= 2) {
        work->lag_step_s = reach_s / LAG_STEPS;
        regression_choose_rows(&work->regression, lag_at(work, 0), reach_s);
        regression_solve(&work->regression, 0, &work->best);
        for (size_t step = 0; step < LAG_COUNT; step++)
            work->misfits[step] = try_lag(work, lag_at(work, step));
        goes_on = reach_s < LONGEST_LAG_S && work->best.lag_s == lag_at(work, LAG_COUNT - 1) &&
                  work->best.misfit * 1.05 < work->misfits[LAG_COUNT / 2];
    }
    for (int halving = 1; halving <= LAG_HALVINGS; halving++) {
        double centre_s = work->best.lag_s, step_s = ldexp(work->lag_step_s, -halving);
        try_lag(work, centre_s - step_s);
        try_lag(work, centre_s + step_s);
    }
}

static bool follows_others(const Work *work)
{
    double unit[MOST_COLUMNS] = {[COLUMN_OTHERS] = 1};
    return regression_margin(&work->regression, &work->certainty, unit) < work->best.watts[COLUMN_OTHERS] / 2;
}

static void fit(Work *work, double reach_s)
{
    if (work->regression.scene->shortest_s == 0) {
        find_lag(work, reach_s);
        regression_discount_blurred_rows(&work->regression, &work->best);
    }
    find_lag(work, reach_s);
    regression_weigh(&work->regression, &work->best, &work->certainty);
    if (work->best.gram[COLUMN_OTHERS * (work->regression.size + 1)] > 0 && !follows_others(work)) {
        work->regression.has_others = false;
        find_lag(work, reach_s);
        regression_weigh(&work->regression, &work->best, &work->certainty);
    }
    if (work->certainty.freedom == 0) {
        regression_choose_rows(&work->regression, -INFINITY, INFINITY);
        regression_solve(&work->regression, 0, &work->best);
    }
}

static double mean_misfit(Work *work, double reach_s)
{
    find_lag(work, reach_s);
    return work->best.misfit / (double)(work->regression.end_row - work->regression.first_row);
}

// A counter's moves are put back on a steady beat, unless they fit better where they were seen.
static void choose_timing(Work *work, const Trace *trace, double row_s, double reach_s)
{
    Trace steady = {trace_join(trace, 0), trace->poll_s, trace->blur_s};
    if (trace_steady(&steady)) {
        Steps as_seen = work->regression.rows;
        double seen_misfit = mean_misfit(work, reach_s);
        work->regression.rows = trace_join(&steady, row_s);
        bool is_steady = mean_misfit(work, reach_s) <= seen_misfit;
        vec_free(is_steady ? &as_seen : &work->regression.rows);
        if (!is_steady) {
            work->regression.rows = as_seen;
            work->regression.edge_s = fmax(LEAST_EDGE_S, trace->poll_s / 2);
        }
    }
    vec_free(&steady.steps);
}

static Subject *subject_of(const Work *work, const Presence *presence)
{
    return &work->subjects[work->regression.scene->subjects[activity_path(presence->activity)]];
}

static void add_up_subjects(Work *work, const Attribution *result)
{
    const Regression *regression = &work->regression;
    const Timeline *timeline = regression->scene->timeline;
    for (uint32_t path = 0; path < regression->scene->path_count; path++)
        work->subjects[regression->scene->subjects[path]].joules += result->path_j[path];
    for (const Presence *presence = timeline->presences.items;
         presence < timeline->presences.items + timeline->presences.count; presence++) {
        Subject *subject = subject_of(work, presence);
        subject->seconds += presence->seconds;
        subject->share_s += presence->share_s;
        subject->blur += (double)presence->blur_s * presence->blur_s;
        subject->columns_s[activity_waits(presence->activity)] += presence->seconds;
        subject->columns[activity_waits(presence->activity)] = regression->columns[presence->activity];
    }
}

static void find_time_alone(Work *work)
{
    const Regression *regression = &work->regression;
    Walk walk = {0};
    for (const Step *row = regression->rows.items; row < regression->rows.items + regression->rows.count;
         row++) {
        double start_s = row->start_s - work->best.lag_s, end_s = row->end_s - work->best.lag_s;
        while (walk_next(&walk, regression->scene->timeline, start_s, end_s))
            for (const Presence *presence = walk.presences; presence < walk.end; presence++) {
                Subject *subject = subject_of(work, presence);
                double share_s = walk.part * presence->share_s;
                subject->alone_s += share_s * (2 * subject->row_s + share_s) / (end_s - start_s);
                subject->row_s += share_s;
            }
        size_t number = (size_t)(row - regression->rows.items);
        double missed_j = number < regression->first_row || number >= regression->end_row
                              ? 0
                              : row->joules - add_expected(regression, work->best.watts, &walk,
                                                           (Step){start_s, end_s, 0}, 0, NULL);
        while (walk_next(&walk, regression->scene->timeline, start_s, end_s))
            for (const Presence *presence = walk.presences; presence < walk.end; presence++) {
                Subject *subject = subject_of(work, presence);
                double share = subject->row_s / (end_s - start_s);
                subject->stray_j += 2 * share * (1 - share) * missed_j;
                subject->row_s = 0;
            }
    }
}

static void widen_for_other_lags(Work *work)
{
    const Scene *scene = work->regression.scene;
    double freedom = work->certainty.freedom, *joules = NEW(double, scene->subject_count);
    for (size_t step = 0; step < LAG_COUNT; step++) {
        if (freedom > 0 && work->misfits[step] > work->best.misfit * (CLOSE_FIT + 4 / freedom))
            continue;
        regression_solve(&work->regression, lag_at(work, step), &work->trial);
        Attribution other = share_out(work, &work->trial);
        memset(joules, 0, scene->subject_count * sizeof *joules);
        for (uint32_t path = 0; path < scene->path_count; path++)
            joules[scene->subjects[path]] += other.path_j[path];
        for (uint32_t i = 0; i < scene->subject_count; i++)
            work->subjects[i].lag_margin_j =
                fmax(work->subjects[i].lag_margin_j, fabs(joules[i] - work->subjects[i].joules));
        attribution_free(&other);
    }
    free(joules);
}

static void add_columns(const Subject *subject, double factor, double *seconds)
{
    seconds[COLUMN_BASE] += factor * subject->share_s;
    seconds[subject->columns[0]] += factor * subject->columns_s[0];
    seconds[subject->columns[1]] += factor * subject->columns_s[1];
}

// The total is measured, so only a subject's departure from its time share is in doubt; and only in the rows
// that it did not have to itself.
static double margin_of(const Work *work, const Subject *subject, const double *all_s)
{
    const Regression *regression = &work->regression;
    double share = subject->share_s / all_s[COLUMN_BASE], seconds[MOST_COLUMNS];
    for (size_t i = 0; i < MOST_COLUMNS; i++)
        seconds[i] = -share * all_s[i];
    add_columns(subject, 1, seconds);
    double margin_j = regression_margin(regression, &work->certainty, seconds);
    for (size_t waits = 0; waits < 2; waits++)
        if (subject->columns[waits] == COLUMN_REST)
            margin_j += subject->columns_s[waits] * regression->mean_watts / regression->mean_threads;
    double mixed = fmax(0, 1 - subject->alone_s / subject->share_s) / fmax(1e-9, 1 - share);
    return fmax(margin_j * fmin(1, 2 * mixed), fabs(subject->stray_j)) + subject->lag_margin_j;
}

static void judge(Work *work, Attribution *result)
{
    const Scene *scene = work->regression.scene;
    double all_s[MOST_COLUMNS] = {0}, open_j = 0, open_s = 0;
    for (uint32_t i = 0; i < scene->subject_count; i++)
        add_columns(&work->subjects[i], 1, all_s);
    for (uint32_t i = 0; i < scene->subject_count; i++) {
        const Subject *subject = &work->subjects[i];
        if (subject->share_s == 0)
            continue;
        double sampling_j = 1.96 * sqrt(subject->blur) * subject->joules / subject->seconds;
        double margin_j = hypot(margin_of(work, subject, all_s), sampling_j);
        margin_j += fabs(result->scaled_by - 1) * subject->joules;
        margin_j = work->regression.rows.count > 0 ? margin_j : NAN;
        result->verdicts[i] = (Verdict){margin_j, margin_j <= RESOLVED_WITHIN * subject->joules, 0};
        open_j += result->verdicts[i].resolved ? 0 : subject->joules;
        open_s += result->verdicts[i].resolved ? 0 : subject->share_s;
    }
    for (uint32_t path = 0; path < scene->path_count; path++)
        result->path_j[path] *= result->verdicts[scene->subjects[path]].resolved;
    const Timeline *timeline = scene->timeline;
    for (const Presence *presence = timeline->presences.items;
         open_s > 0 && presence < timeline->presences.items + timeline->presences.count; presence++)
        if (!result->verdicts[subject_of(work, presence) - work->subjects].resolved)
            result->path_j[activity_path(presence->activity)] += open_j * presence->share_s / open_s;
    for (uint32_t i = 0; open_s > 0 && i < scene->subject_count; i++)
        if (!result->verdicts[i].resolved)
            result->verdicts[i].margin_j +=
                fabs(open_j * work->subjects[i].share_s / open_s - work->subjects[i].joules);
}

// The fit still says how far off the reading may be, since a step that holds an edge is split by time.
static void prefer_reading(Work *work, const Trace *as_seen, Attribution *result)
{
    vec_free(&work->regression.rows);
    work->regression.rows = trace_join(as_seen, 0);
    const Scene *scene = work->regression.scene;
    Solution *by_time = NEW(Solution, 1);
    by_time->watts[COLUMN_BASE] = work->regression.mean_watts;
    Attribution read = share_out(work, by_time);
    double *moved_j = NEW(double, scene->subject_count), all_moved_j = 0, total_j = 0;
    for (uint32_t path = 0; path < scene->path_count; path++) {
        moved_j[scene->subjects[path]] += read.path_j[path] - result->path_j[path];
        total_j += read.path_j[path];
    }
    for (uint32_t i = 0; i < scene->subject_count; i++) {
        read.verdicts[i] = (Verdict){result->verdicts[i].margin_j + fabs(moved_j[i]),
                                     result->verdicts[i].resolved, moved_j[i]};
        all_moved_j += fmax(0, moved_j[i]);
    }
    bool agrees = all_moved_j <= CLOSE_READING * total_j;
    attribution_free(agrees ? result : &read);
    if (agrees)
        *result = read;
    free(moved_j);
    free(by_time);
}

Attribution attribute(const Algebra *algebra, const Scene *scene, const Trace *trace, double total_j)
{
    const Timeline *timeline = scene->timeline;
    if (timeline->slices.count == 0)
        return attribution_create(scene);
    double length_s =
        timeline->slices.items[timeline->slices.count - 1].end_s - timeline->slices.items[0].start_s;
    double row_s =
        fmax(fmax(SHORTEST_ROW_S, length_s / MOST_ROWS), fmax(4 * timeline->grain_s, 2 * trace->blur_s));
    Work *work = NEW(Work, 1);
    work->regression = regression_create(algebra, scene, trace_join(trace, row_s));
    work->regression.edge_s = fmax(LEAST_EDGE_S, trace->poll_s / 8);
    if (total_j > 0)
        work->regression.mean_watts = total_j / length_s;
    work->total_j = total_j;
    work->subjects = NEW(Subject, scene->subject_count);
    double reach_s = fmax(SHORTEST_ROW_S, trace_period(trace) + trace->blur_s);
    choose_timing(work, trace, row_s, reach_s);
    fit(work, reach_s);
    Attribution result = share_out(work, &work->best);
    add_up_subjects(work, &result);
    find_time_alone(work);
    widen_for_other_lags(work);
    judge(work, &result);
    if (scene->shortest_s >= READABLE_STEPS * fmax(row_s, trace_period(trace)))
        prefer_reading(work, trace, &result);
    regression_free(&work->regression);
    free(work->subjects);
    free(work);
    return result;
}

Attribution attribute_by_model(const Scene *scene, ModelWatts *watts, const void *context, double total_j)
{
    Attribution result = attribution_create(scene);
    for (Walk walk = {0}; walk_next(&walk, scene->timeline, -INFINITY, INFINITY);) {
        double busy_s = 0;
        for (const Presence *presence = walk.presences; presence < walk.end; presence++)
            busy_s += activity_waits(presence->activity) ? 0 : presence->seconds;
        double slice_watts = watts(context, busy_s / (walk.slice->end_s - walk.slice->start_s));
        for (const Presence *presence = walk.presences; presence < walk.end; presence++)
            result.path_j[activity_path(presence->activity)] += slice_watts * presence->share_s;
    }
    scale_to(scene, &result, total_j);
    for (uint32_t i = 0; i < scene->subject_count; i++)
        result.verdicts[i].margin_j = NAN;
    return result;
}
