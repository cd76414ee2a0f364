// Samples each task's work in each future, and works out what the goal comes to there.
#include "base/hash.h"
#include "control/numbers.h"
#include "control/plan/forecast.h"
#include "control/plan/stock.h"
#include "control/runtime/normal.h"

enum {
    QUANTILE_COUNT = 1024
};

typedef struct {
    Outlook *outlook;
    Knowledge *knowledge;
    const uint32_t *jobs;
    Draw draw;
    float *work; // of every task of each workflow in turn
    float quantiles[QUANTILE_COUNT];
    Stock *stock;
    uint32_t index, count; // of the future; the believed one is 0 of 1
} Sampling;

static double spread_at(const Sampling *sampling, TaskRef ref, double deviation)
{
    const Knowledge *knowledge = sampling->knowledge;
    uint32_t k = kind_of(knowledge, ref);
    return kind_doubt(&knowledge->runtimes.kinds.items[k], feature_of(knowledge, ref)) *
           (deviation > 0 ? sampling->draw.upper_spreads[k] : sampling->draw.spreads[k]);
}

// A running task is at least as long as it has been. Returns its work, and gives the seconds that it has
// left.
static double sample_running(Sampling *sampling, TaskRef ref, double share, double *left_s)
{
    Knowledge *knowledge = sampling->knowledge;
    const Attempt *attempt = &knowledge->attempts.items[state_of(knowledge, ref)->attempt_at];
    const Host *host = &knowledge->pool.hosts[attempt->node];
    uint32_t k = kind_of(knowledge, ref);
    const KindModel *kind = &knowledge->runtimes.kinds.items[k];
    double pace = sampling->draw.paces[k * sampling->outlook->group_count + host->group];
    double done = attempt_seconds(knowledge, attempt) / host->lag / pace;
    double middle = kind->base + sampling->draw.levels[k] + kind_offset(kind, feature_of(knowledge, ref));
    double excess = log(done + WORK_FLOOR_S) - middle, floor = excess / spread_at(sampling, ref, excess);
    double z = normal_quantile_above(floor, share);
    double work = most(exp(middle + z * spread_at(sampling, ref, z)) - WORK_FLOOR_S, done);
    // Far outside the model, a task is as likely to be half done as nearly done.
    if (floor > 4 && done > 1)
        work = done * (1 + share * share);
    double overhead_s =
        host->node->task_overhead_s + (attempt->started ? 0 : knowledge->setup.cluster->start_delay_s);
    *left_s = most(overhead_s - us_to_seconds(knowledge->now_us - attempt->start_us), 0) +
              (work - done) * pace * host_pace(host, host->used.cores);
    return work;
}

static void sample_task(Sampling *sampling, TaskRef ref, uint32_t number, Future *future)
{
    const Knowledge *knowledge = sampling->knowledge;
    const TaskState *task = state_of(knowledge, ref);
    uint32_t k = kind_of(knowledge, ref), job = sampling->jobs[number];
    if (task->phase == TASK_DONE) {
        // One that an earlier run did is no part of this run's stock schedule.
        uint32_t group = isnan(task->seconds) ? 0 : knowledge->pool.hosts[task->node].group;
        sampling->work[number] =
            task->seconds / sampling->draw.paces[k * sampling->outlook->group_count + group];
        return;
    }
    uint64_t key = knowledge->setup.seed + ((uint64_t)ref.workflow << 32) + ref.task;
    double share = stratified_share(~key, sampling->index, sampling->count), work, left_s;
    if (task->phase == TASK_PLACED && task->node != NO_INDEX) {
        work = sample_running(sampling, ref, share, &left_s);
    } else {
        double z = sampling->count == 1 ? 0 : sampling->quantiles[(int)(share * QUANTILE_COUNT)];
        left_s = work =
            kind_work(&knowledge->runtimes.kinds.items[k],
                      sampling->draw.levels[k] + z * spread_at(sampling, ref, z), feature_of(knowledge, ref));
    }
    sampling->work[number] = (float)work;
    if (job != NO_INDEX)
        future->work[job] = (float)left_s;
}

static void sample_tasks(Sampling *sampling, Future *future)
{
    const Knowledge *knowledge = sampling->knowledge;
    future->work = ARENA_NEW(&sampling->outlook->arena, float, sampling->outlook->job_count);
    uint32_t number = 0;
    for (uint32_t workflow = knowledge->oldest; workflow < knowledge->admitted; workflow++) {
        const Graph *graph = knowledge->flows.items[workflow].graph;
        for (uint32_t task = 0; graph && task < graph->task_count; task++, number++)
            if (graph->needs[task].role == ROLE_WORK)
                sample_task(sampling, (TaskRef){workflow, task}, number, future);
            else
                sampling->work[number] = NAN;
    }
}

// How the work that is left, and each group's speed on it, compare with the beliefs.
static void compare_with_beliefs(const Sampling *sampling, Future *future)
{
    Outlook *outlook = sampling->outlook;
    const Runtimes *runtimes = &sampling->knowledge->runtimes;
    future->speeds = ARENA_NEW(&outlook->arena, double, outlook->group_count);
    double believed_s = 1e-9, sampled_s = 1e-9;
    for (uint32_t k = 0; k < runtimes->kinds.count; k++) {
        const KindModel *kind = &runtimes->kinds.items[k];
        double ratio =
            exp(sampling->draw.levels[k] + square(sampling->draw.upper_spreads[k]) / 2 - kind->level);
        double seconds = outlook->shape.kind_work_s[k] * (sampling->count == 1 ? 1 : ratio);
        believed_s += outlook->shape.kind_work_s[k];
        sampled_s += seconds;
        for (uint32_t g = 0; g < outlook->group_count; g++)
            future->speeds[g] += seconds * future->paces[k * outlook->group_count + g] / kind->least_pace;
    }
    future->scale = sampled_s / believed_s;
    for (uint32_t g = 0; g < outlook->group_count; g++)
        future->speeds[g] = sampled_s / (future->speeds[g] + 1e-9);
}

static void sample_future(Sampling *sampling, Future *future, uint32_t index, uint32_t count)
{
    Outlook *outlook = sampling->outlook;
    const Runtimes *runtimes = &sampling->knowledge->runtimes;
    sampling->index = index;
    sampling->count = count;
    if (!future->paces)
        future->paces = ARENA_NEW(&outlook->arena, float, runtimes->paces.count);
    sampling->draw.paces = future->paces;
    runtimes_draw(runtimes, sampling->knowledge->setup.seed, index, count, &sampling->draw);
    for (uint32_t k = 0; count == 1 && k < runtimes->kinds.count; k++)
        sampling->draw.levels[k] = (float)runtimes->kinds.items[k].level;
    compare_with_beliefs(sampling, future);
    if (outlook->staged) {
        stages_stock(outlook, future);
    } else {
        sample_tasks(sampling, future);
        if (sampling->stock)
            stock_forecast(sampling->stock, sampling->work, future, NULL);
    }
    // fmin passes over the NAN of a limit that is not stated.
    const Goal *goal = &outlook->goal;
    double start_s = outlook->start_s;
    future->deadline_s =
        fmin(fmin(goal->deadline_s, start_s + (future->stock_s - start_s) * (1 + goal->slowdown)), INFINITY);
    future->budget_j = fmin(fmin(goal->budget_j, future->stock_j * (1 - goal->save)), INFINITY);
}

void outlook_sample(Outlook *outlook, Knowledge *knowledge, const uint32_t *jobs)
{
    size_t kinds = knowledge->runtimes.kinds.count;
    Sampling sampling = {.outlook = outlook,
                         .knowledge = knowledge,
                         .jobs = jobs,
                         .draw = {NEW(float, kinds), NEW(float, kinds), NEW(float, kinds), NULL}};
    if (!outlook->staged) {
        sampling.work = NEW(float, outlook->shape.task_count);
        sampling.stock = outlook->stake_count ? NULL : stock_create(knowledge, outlook->shape.task_count);
        for (int i = 0; outlook->future_count > 1 && i < QUANTILE_COUNT; i++)
            sampling.quantiles[i] = (float)normal_quantile((i + 0.5) / QUANTILE_COUNT);
    }
    sample_future(&sampling, &outlook->believed, 0, 1);
    outlook->futures = ARENA_NEW(&outlook->arena, Future, outlook->future_count);
    outlook->futures[0] = outlook->future_count > 1 ? (Future){0} : outlook->believed;
    for (uint32_t i = 0; outlook->future_count > 1 && i < outlook->future_count; i++)
        sample_future(&sampling, &outlook->futures[i], i, outlook->future_count);
    outlook->effort = (outlook->future_count + 2) *
                      (outlook->staged ? stages_effort(outlook) : 2 * outlook->shape.task_count);
    stock_destroy(sampling.stock);
    free(sampling.work);
    free(sampling.draw.levels);
    free(sampling.draw.spreads);
    free(sampling.draw.upper_spreads);
}
