#include "control/plan/dues.h"

#include "control/decide.h"
#include "control/numbers.h"
#include "control/plan/stock.h"
#include "control/tasks.h"

// A workflow is given up as late if it needs more than the time that it has left, times one of these.
#define NEED_BEHIND_OTHERS 1.0
#define NEED_IF_FIRST 1.2 // trying costs no earlier workflow anything
#define NEED_TO_REGAIN 0.9

#define GRACE 10.0  // a late one gives way to others for this many times what it needs, and no longer
#define PACKING 0.9 // the share of the cores that real tasks can be counted on to fill
#define PROMISE_EARLY \
    0.2                // of its time left, a workflow keeps this much for itself when later ones are judged
#define TURN_EARLY 0.3 // it stands in line as if it were due this much of its time sooner

typedef struct {
    double due_s, work_s;
} Promise;

typedef VEC(Promise) Promises; // the earliest first

// The work that the pool could do from now until then, with every node woken at once.
static double work_until(const Outlook *outlook, double until_s)
{
    double work_s = 0;
    for (uint32_t i = 0; i < outlook->pool.count; i++) {
        const Host *host = &outlook->pool.hosts[i];
        const Readiness *node = &outlook->nodes[i];
        if (node->usable)
            work_s +=
                (host->node->cores - host->other_cores) * node->speed * most(until_s - node->ready_s, 0);
    }
    return work_s;
}

static double time_for_work(const Outlook *outlook, double work_s)
{
    double low_s = 0, high_s = 1;
    while (high_s < 1e9 && work_until(outlook, outlook->now_s + high_s) < work_s)
        high_s *= 2;
    for (int round = 0; round < 12; round++) {
        double middle_s = (low_s + high_s) / 2;
        *(work_until(outlook, outlook->now_s + middle_s) < work_s ? &low_s : &high_s) = middle_s;
    }
    return outlook->now_s + high_s;
}

// The earliest end of a workflow that breaks no promise, if work flowed like water. No plan does better.
static double soonest_end_s(const Outlook *outlook, const Promises *promises, const Flow *flow)
{
    double work_s = flow->work_left_s, ahead_s = work_s;
    for (size_t i = 0; i < promises->count; i++) {
        work_s += promises->items[i].work_s;
        if (work_s > PACKING * work_until(outlook, promises->items[i].due_s))
            ahead_s = work_s;
    }
    return most(time_for_work(outlook, ahead_s), outlook->now_s + flow->path_left_s);
}

static void promise(Promises *promises, const Flow *flow, double due_s)
{
    vec_push(promises, (Promise){0});
    size_t at = promises->count - 1;
    for (; at > 0 && promises->items[at - 1].due_s > due_s; at--)
        promises->items[at] = promises->items[at - 1];
    promises->items[at] = (Promise){due_s, flow->work_left_s};
}

static double slowdown_of(const Goal *goal)
{
    return goal->fastest                                      ? 0
           : isnan(goal->deadline_s) && isnan(goal->slowdown) ? DEFAULT_SLOWDOWN
                                                              : goal->slowdown;
}

// When each workflow that is here would end under the stock schedule, as believed.
static double *stock_ends(const Outlook *outlook, const Knowledge *knowledge)
{
    float *work = NEW(float, outlook->shape.task_count);
    uint32_t number = 0;
    for (uint32_t workflow = knowledge->oldest; workflow < knowledge->admitted; workflow++) {
        const Graph *graph = knowledge->flows.items[workflow].graph;
        for (uint32_t task = 0; graph && task < graph->task_count; task++)
            work[number++] = graph->needs[task].role == ROLE_WORK
                                 ? (float)work_of(knowledge, (TaskRef){workflow, task})
                                 : NAN;
    }
    double *ends_s = NEW(double, knowledge->admitted - knowledge->oldest);
    Stock *stock = stock_create(knowledge, number);
    stock_forecast(stock, work, &(Future){.paces = outlook->believed.paces}, ends_s);
    stock_destroy(stock);
    free(work);
    return ends_s;
}

static double asked_end_s(const Knowledge *knowledge, uint32_t workflow, const double *stock_ends_s)
{
    const Flow *flow = &knowledge->flows.items[workflow];
    double arrived_s = us_to_seconds(flow->arrived_us);
    double stock_s = stock_ends_s ? most(stock_ends_s[workflow - knowledge->oldest] - arrived_s, 0) : NAN;
    return arrived_s + fmin(flow->goal.deadline_s, stock_s * (1 + slowdown_of(&flow->goal)));
}

static void settle_flow(const Outlook *outlook, Knowledge *knowledge, uint32_t workflow, double asked_s,
                        Promises *promises)
{
    Flow *flow = &knowledge->flows.items[workflow];
    double soonest_s = soonest_end_s(outlook, promises, flow), now = outlook->now_s;
    double arrived_s = us_to_seconds(flow->arrived_us);
    // A goal that rests on the stock schedule, or on guessed runtimes, is never given up.
    bool is_firm = isnan(slowdown_of(&flow->goal)) && !flow->is_guessed;
    double most_need = flow->is_late ? NEED_TO_REGAIN : promises->count ? NEED_BEHIND_OTHERS : NEED_IF_FIRST;
    bool is_late = is_firm && soonest_s - now > most_need * (asked_s - now) + 1;
    if (is_late && !flow->was_late)
        report_finding(knowledge, FOUND_DEADLINE_TOO_SOON, (TaskRef){workflow, NO_INDEX}, NO_INDEX,
                       soonest_s - arrived_s, flow->goal.deadline_s);
    if (is_late && !flow->is_late)
        flow->turn_s = now + GRACE * (soonest_s - now);
    flow->is_late = is_late;
    flow->was_late |= is_late;
    flow->due_s = is_late || !is_firm ? most(soonest_s, asked_s) : asked_s;
    if (is_late)
        return;
    flow->turn_s = flow->due_s - TURN_EARLY * (flow->due_s - arrived_s);
    promise(promises, flow, flow->due_s - PROMISE_EARLY * (flow->due_s - now));
}

static Stake stake_of(Outlook *outlook, const Flow *flow)
{
    Stage *stages = outlook->staged ? ARENA_NEW(&outlook->arena, Stage, STAGE_COUNT) : NULL;
    for (int stage = 0; stages && stage < STAGE_COUNT; stage++)
        stages[stage] = flow->stages[stage];
    return (Stake){.arrived_s = us_to_seconds(flow->arrived_us),
                   .due_s = flow->due_s,
                   .is_late = flow->is_late,
                   .turn_s = flow->turn_s,
                   .stages = stages};
}

void dues_settle(Outlook *outlook, Knowledge *knowledge)
{
    Heap order = {0};
    double *stock_ends_s = NULL, last_s = 0;
    for (uint32_t workflow = knowledge->oldest; workflow < knowledge->admitted; workflow++) {
        const Flow *flow = &knowledge->flows.items[workflow];
        if (!flow->graph || flow->is_frame)
            continue;
        heap_push(&order, flow->is_late, workflow);
        if (!stock_ends_s && !isnan(slowdown_of(&flow->goal)))
            stock_ends_s = stock_ends(outlook, knowledge);
    }
    Promises promises = {0};
    outlook->stakes = ARENA_NEW(&outlook->arena, Stake, order.count);
    while (order.count) {
        uint32_t workflow = (uint32_t)heap_pop(&order).value;
        Flow *flow = &knowledge->flows.items[workflow];
        settle_flow(outlook, knowledge, workflow, asked_end_s(knowledge, workflow, stock_ends_s), &promises);
        last_s = most(last_s, flow->due_s);
        flow->stake = outlook->stake_count++;
        outlook->stakes[flow->stake] = stake_of(outlook, flow);
    }
    for (uint32_t workflow = knowledge->oldest; workflow < knowledge->admitted; workflow++) {
        Flow *flow = &knowledge->flows.items[workflow];
        flow->due_before_last_s = last_s - flow->due_s;
        flow->stake = flow->is_frame ? outlook->stake_count : flow->stake;
    }
    outlook->goal = GOAL_UNSTATED;
    outlook->goal.deadline_s = last_s;
    queue_reorder(knowledge);
    vec_free(&promises);
    vec_free(&order);
    free(stock_ends_s);
}
