#include "control/plan/dues.h"

#include "control/decide.h"
#include "control/numbers.h"
#include "control/plan/stock.h"
#include "control/tasks.h"
#include "model/summary.h"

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
    return goal->fastest ? 0 : goal_has_aim(goal) ? goal->slowdown : DEFAULT_SLOWDOWN;
}

static bool is_timed(const Goal *goal)
{
    return !isnan(goal->deadline_s) || !isnan(slowdown_of(goal));
}

// What each workflow that is here would do under the stock schedule, as believed.
static Part *stock_parts(const Outlook *outlook, const Knowledge *knowledge)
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
    Part *parts = NEW(Part, knowledge->admitted - knowledge->oldest);
    for (uint32_t workflow = knowledge->oldest; workflow < knowledge->admitted; workflow++) {
        double arrived_s = us_to_seconds(knowledge->flows.items[workflow].arrived_us);
        parts[workflow - knowledge->oldest] = (Part){arrived_s, arrived_s, 0};
    }
    Stock *stock = stock_create(knowledge, number);
    stock_forecast(stock, work, &(Future){.paces = outlook->believed.paces}, parts);
    stock_destroy(stock);
    free(work);
    return parts;
}

static double asked_end_s(const Knowledge *knowledge, uint32_t workflow, const Part *stock)
{
    const Flow *flow = &knowledge->flows.items[workflow];
    double arrived_s = us_to_seconds(flow->arrived_us);
    double stock_s = stock ? most(stock[workflow - knowledge->oldest].end_s - arrived_s, 0) : NAN;
    return arrived_s + fmin(flow->goal.deadline_s, stock_s * (1 + slowdown_of(&flow->goal)));
}

// Workflows that have left are not in the forecast, though they would have shared stock's idling too.
static void reckon_stock_share(const Outlook *outlook, Knowledge *knowledge, uint32_t workflow,
                               const Part *stock)
{
    Flow *flow = &knowledge->flows.items[workflow];
    uint32_t index = workflow - knowledge->oldest;
    double idle_watts = 0, tasks_j = stock[index].joules + 1e-3;
    for (const Host *host = outlook->pool.hosts; host < outlook->pool.hosts + outlook->pool.count; host++)
        idle_watts += host->state == NODE_ABSENT ? 0 : host->draw * host->node->idle_watts;
    double markup = least(
        1 + part_of_steady_draw(stock, knowledge->admitted - knowledge->oldest, index, idle_watts) / tasks_j,
        flow->stock_markup);
    flow->stock_markup = flow->is_guessed ? INFINITY : markup;
    flow->stock_j = markup * tasks_j;
}

// With no time of its own to keep, it gives way as a late one does.
static void settle_untimed_flow(const Outlook *outlook, Flow *flow, const Promises *promises)
{
    flow->due_s = soonest_end_s(outlook, promises, flow);
    if (flow->turn_s <= us_to_seconds(flow->arrived_us))
        flow->turn_s = outlook->now_s + GRACE * (flow->due_s - outlook->now_s);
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

static Stake stake_of(Outlook *outlook, const Flow *flow, uint32_t workflow)
{
    Stage *stages = outlook->staged ? ARENA_NEW(&outlook->arena, Stage, STAGE_COUNT) : NULL;
    for (int stage = 0; stages && stage < STAGE_COUNT; stage++)
        stages[stage] = flow->stages[stage];
    return (Stake){.arrived_s = us_to_seconds(flow->arrived_us),
                   .due_s = flow->due_s,
                   .workflow = workflow,
                   .is_timed = is_timed(&flow->goal),
                   .is_late = flow->is_late,
                   .spent_j = flow->spent_j,
                   .budget_j =
                       fmin(fmin(flow->goal.budget_j, flow->stock_j * (1 - flow->goal.save)), INFINITY),
                   .turn_s = flow->turn_s,
                   .stages = stages};
}

void dues_settle(Outlook *outlook, Knowledge *knowledge)
{
    Heap order = {0};
    Part *stock = NULL;
    double last_s = 0, work_s = 1e-9, timed_work_s = 1e-9;
    bills_update(knowledge);
    for (uint32_t workflow = knowledge->oldest; workflow < knowledge->admitted; workflow++) {
        const Flow *flow = &knowledge->flows.items[workflow];
        if (!flow->graph || flow->is_frame)
            continue;
        heap_push(&order, flow->is_late || !is_timed(&flow->goal), workflow);
        work_s += flow->work_left_s;
        timed_work_s += is_timed(&flow->goal) ? flow->work_left_s : 0;
        bool saves = !isnan(flow->goal.save);
        if (!stock && (saves || !isnan(slowdown_of(&flow->goal))))
            stock = stock_parts(outlook, knowledge);
        if (saves)
            reckon_stock_share(outlook, knowledge, workflow, stock);
    }
    Promises promises = {0};
    outlook->timed_share = timed_work_s / work_s;
    outlook->stakes = ARENA_NEW(&outlook->arena, Stake, order.count);
    while (order.count) {
        uint32_t workflow = (uint32_t)heap_pop(&order).value;
        Flow *flow = &knowledge->flows.items[workflow];
        if (is_timed(&flow->goal))
            settle_flow(outlook, knowledge, workflow, asked_end_s(knowledge, workflow, stock), &promises);
        else
            settle_untimed_flow(outlook, flow, &promises);
        last_s = most(last_s, flow->due_s);
        flow->stake = outlook->stake_count++;
        outlook->stakes[flow->stake] = stake_of(outlook, flow, workflow);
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
    free(stock);
}
