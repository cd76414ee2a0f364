// The default policy: follows a plan, and looks for a better one whenever there is reason and effort to
// spare.
#include "control/numbers.h"
#include "control/plan/assess.h"
#include "control/plan/follow.h"
#include "control/plan/probes.h"
#include "control/policy/policy.h"

// Effort is counted in steps of a forecast, each about one task started and ended.
#define SLICE_EFFORT 150000
#define SWEEP_SLICE_TASKS 100000
// A run's allowance of effort has a fixed part, and parts for each task that is forecast and that is there.
#define BASE_EFFORT 2.04e6
#define EFFORT_A_FORECAST_TASK 4250.0
#define EFFORT_A_TASK 100.0
#define EFFORT_A_TASK_WITHOUT_LEVER 20.0
#define OPENING_SHARE 0.3 // of the allowance, at the start; the rest is earned as the run goes on
#define GLANCES_A_RUN 100 // news leads to a new plan at most this often
#define REVIEWS_A_RUN 20  // and without news, a plan is looked at this often
// Among several workflows there is no end to ration effort by, so each plan gets the same, and they are
// fewer.
#define SHARED_PLAN_EFFORT 300000
#define GLANCES_A_STAKE 25
#define REVIEWS_A_STAKE 8

enum {
    FEWEST_FUTURES = 8,
    MOST_SAMPLED_TASKS = 35000, // in all futures together
    MOST_SAMPLED_NODES = 64000
};

typedef enum {
    IDLE,
    SWEEPING,
    SEARCHING,
} Activity;

typedef struct {
    Follower follower;
    Paths paths;
    Search search;
    Reported reported;
    bool has_lever;
    bool is_resting; // between workflows

    Activity activity;
    Thoroughness thoroughness;
    uint32_t plans;
    double spent;         // effort
    size_t queue_then;    // its length after the last plan
    bool search_had_news; // the last plan was made with kinds that were not timed
    double time_share;    // of the run that has gone by, as forecast
    int64_t planned_us, next_review_us, glance_gap_us;
} Adaptive;

bool adaptive_has_lever(const Knowledge *knowledge)
{
    const Pool *pool = &knowledge->pool;
    bool alike = knowledge->runtimes.groups.count == 1;
    bool may_slow =
        knowledge->setup.traits.can_set_step && (!knowledge->setup.goal.fastest || pool_is_limited(pool));
    for (uint32_t i = 0; i < pool->count; i++) {
        const Node *node = pool->hosts[i].node;
        if ((pool->hosts[i].may_sleep && pool->count > 1) || node->full_slowdown > 1 ||
            (may_slow && node->step_count > 1))
            return true;
    }
    return !alike;
}

static void *create(Knowledge *knowledge)
{
    Adaptive *adaptive = NEW(Adaptive, 1);
    follower_init(&adaptive->follower, knowledge);
    adaptive->has_lever = knowledge->takes_samples = adaptive_has_lever(knowledge);
    return adaptive;
}

static void destroy(void *state)
{
    Adaptive *adaptive = state;
    if (adaptive->activity == SEARCHING)
        search_free(&adaptive->search);
    follower_free(&adaptive->follower);
    free(adaptive);
}

static void note_news(Adaptive *adaptive, Knowledge *knowledge)
{
    for (size_t i = 0; i < knowledge->touched_nodes.count; i++) {
        const Host *host = &knowledge->pool.hosts[knowledge->touched_nodes.items[i]];
        bool just_idle =
            knowledge->nodes[knowledge->touched_nodes.items[i]].changed_us > adaptive->planned_us;
        if (host->may_sleep && host->open && host->state == NODE_ON && !host->used.cores && just_idle)
            knowledge->news |= NEWS_NODE_IDLE;
    }
    if (knowledge->queue.count > 2 * adaptive->queue_then + 8 && adaptive->search_had_news)
        knowledge->news |= NEWS_FIRST_TIMING;
}

static double allowance(const Adaptive *adaptive, const Knowledge *knowledge)
{
    if (!adaptive->has_lever)
        return EFFORT_A_TASK_WITHOUT_LEVER * knowledge->task_count;
    double tasks = least(knowledge->task_count, MOST_TASKS_FORECAST);
    // With exact times a plan is never undone by news, so a longer search pays.
    return (runtimes_exact(&knowledge->runtimes) ? 2 : 1) * (BASE_EFFORT + EFFORT_A_FORECAST_TASK * tasks) +
           EFFORT_A_TASK * knowledge->task_count;
}

static bool in_credit(const Adaptive *adaptive, const Knowledge *knowledge)
{
    if (knowledge->setup.several)
        return true;
    double progress = most((double)knowledge->done / most(knowledge->task_count, 1), adaptive->time_share);
    return adaptive->spent <
           allowance(adaptive, knowledge) * (OPENING_SHARE + (1 - OPENING_SHARE) * progress);
}

// When news may next lead to a plan.
static int64_t glance_time_us(const Adaptive *adaptive, const Knowledge *knowledge)
{
    return adaptive->planned_us + adaptive->glance_gap_us * (in_credit(adaptive, knowledge) ? 1 : 3);
}

// Decides whether to plan now, and how thoroughly.
static bool plan_is_due(Adaptive *adaptive, Knowledge *knowledge)
{
    bool first = knowledge->news & NEWS_TASKS, urgent = knowledge->news & NEWS_NODES;
    bool review = knowledge->now_us >= adaptive->next_review_us;
    bool learned = knowledge->news & (NEWS_FIRST_TIMING | NEWS_SURPRISE);
    bool glance = knowledge->news || (knowledge->now_us >= adaptive->follower.next_boot_us &&
                                      !runtimes_exact(&knowledge->runtimes));
    if (!first && !urgent && !review && !(glance && knowledge->now_us >= glance_time_us(adaptive, knowledge)))
        return false;
    bool credit = in_credit(adaptive, knowledge);
    bool exact = runtimes_exact(&knowledge->runtimes);
    // The share of the allowance follows how much there is to gain.
    double share = first ? 0.2 : learned && exact ? 0.3 : urgent || learned ? 0.03 : review ? 0.02 : 0.004;
    adaptive->thoroughness =
        (Thoroughness){.seeds = first || urgent || (learned && credit),
                       .moves = (uint32_t)(share * (exact ? 20000 : 5000)),
                       .effort = (size_t)(allowance(adaptive, knowledge) * share * (credit ? 1 : 0.25))};
    if (knowledge->setup.several)
        adaptive->thoroughness = (Thoroughness){.seeds = first || urgent,
                                                .moves = first    ? 60
                                                         : review ? 20
                                                                  : 4,
                                                .effort = SHARED_PLAN_EFFORT};
    if (!adaptive->has_lever || (!first && !(reacts_to(knowledge, FOUND_DEADLINE_AT_RISK) &&
                                             reacts_to(knowledge, FOUND_BETTER_PLAN))))
        adaptive->thoroughness = (Thoroughness){0};
    return true;
}

static uint32_t future_count(const Adaptive *adaptive, const Knowledge *knowledge)
{
    const Shape *shape = &adaptive->paths.shape;
    if (!adaptive->has_lever || (runtimes_exact(&knowledge->runtimes) && shape->untimed_share == 0))
        return 1;
    if (knowledge->setup.open_ended || shape->task_count > MOST_TASKS_FORECAST)
        return FEWEST_FUTURES;
    uint32_t count = MOST_FUTURES;
    while (count > FEWEST_FUTURES && (count * shape->task_count > MOST_SAMPLED_TASKS ||
                                      count * knowledge->pool.count > MOST_SAMPLED_NODES))
        count /= 2;
    return count;
}

// Among several workflows, the one with the least time sets the pace of planning.
static void pace_by_stakes(Adaptive *adaptive, const Knowledge *knowledge, const Outlook *outlook)
{
    double span_s = INFINITY;
    for (uint32_t i = 0; i < outlook->stake_count; i++)
        span_s = least(span_s, most(outlook->stakes[i].due_s, outlook->now_s) - outlook->stakes[i].arrived_s);
    if (outlook->shape.untimed_share > 0.2)
        span_s =
            least(span_s, 5 * (outlook->now_s - outlook->stakes[outlook->stake_count - 1].arrived_s) + 100);
    adaptive->next_review_us = knowledge->now_us + us_from_seconds(most(span_s / REVIEWS_A_STAKE, 1));
    adaptive->glance_gap_us = us_from_seconds(most(span_s / GLANCES_A_STAKE, 0.25));
}

static void adopt(Adaptive *adaptive, Knowledge *knowledge)
{
    Search *search = &adaptive->search;
    const Outlook *outlook = &search->outlook;
    Verdict median = verdict_median(outlook, search->best.verdicts);
    assess(knowledge, search, &adaptive->reported);
    if (search->improved)
        adaptive->follower.finding = report_finding(knowledge, FOUND_BETTER_PLAN, NO_TASK, NO_INDEX,
                                                    median.joules, search->before.joules);
    follower_adopt(&adaptive->follower, knowledge, outlook, &search->best.plan, median.end_s);
    adaptive->spent += (double)(search->appraiser.effort + outlook->effort) + outlook->shape.task_count / 2.0;
    adaptive->search_had_news = outlook->has_news;

    // While little is known, the time gone by is the only scale there is.
    double age_s = now_s(knowledge) - outlook->start_s, span_s = least(median.end_s, 1e9) - outlook->start_s;
    if (outlook->shape.untimed_share > 0.2)
        span_s = least(span_s, 5 * age_s + 100);
    adaptive->time_share = age_s / most(least(median.end_s, 1e9) - outlook->start_s, 1);
    adaptive->planned_us = knowledge->now_us;
    adaptive->next_review_us =
        knowledge->now_us + us_from_seconds(most(most(span_s, age_s) / REVIEWS_A_RUN, 1));
    adaptive->glance_gap_us = us_from_seconds(most(most(span_s, age_s) / GLANCES_A_RUN, 0.25));
    if (outlook->stake_count)
        pace_by_stakes(adaptive, knowledge, outlook);
    search_free(search);
    adaptive->activity = IDLE;
}

static void work_on_plan(Adaptive *adaptive, Knowledge *knowledge)
{
    bool sliced = knowledge->setup.traits.real_time;
    // A sweep that is under way does not cover a workflow that has just come.
    if (adaptive->activity == SWEEPING && (knowledge->news & NEWS_TASKS))
        adaptive->activity = IDLE;
    if (adaptive->activity == IDLE && plan_is_due(adaptive, knowledge)) {
        // New tasks have no place in the queue until their paths are known.
        sliced = sliced && !(knowledge->news & NEWS_TASKS);
        knowledge->news = 0;
        paths_begin(&adaptive->paths, knowledge);
        adaptive->activity = SWEEPING;
    }
    if (adaptive->activity == SWEEPING &&
        paths_advance(&adaptive->paths, knowledge, sliced ? SWEEP_SLICE_TASKS : SIZE_MAX)) {
        if (adaptive->has_lever)
            send_probes(knowledge, &adaptive->paths.shape);
        outlook_make(&adaptive->search.outlook, knowledge, &adaptive->paths.shape,
                     future_count(adaptive, knowledge));
        adaptive->follower.next_change_us = 0;
        search_begin(&adaptive->search, &adaptive->follower.plan, adaptive->thoroughness,
                     random_stream(knowledge->setup.seed, adaptive->plans++));
        adaptive->activity = SEARCHING;
    }
    if (adaptive->activity == SEARCHING &&
        search_advance(&adaptive->search, knowledge->setup.traits.real_time ? SLICE_EFFORT : SIZE_MAX))
        adopt(adaptive, knowledge);
}

static void dispatch(Adaptive *adaptive, Knowledge *knowledge)
{
    if (!adaptive->has_lever && leave_to_engine(knowledge))
        return;
    // A core that looks free belongs to the brief tasks that are already in line.
    if (!knowledge->setup.traits.brief_queue || !knowledge->unpinned)
        follow_queue(&adaptive->follower, knowledge);
    if (!adaptive->has_lever && !pool_is_limited(&knowledge->pool))
        queue_brief_tasks(knowledge);
    if (!knowledge->setup.traits.has_queue || pool_is_limited(&knowledge->pool) || !knowledge->queue.count)
        return;
    // Cores that other users hold, or that sleep until asked for, never show as free, so a task must stand in
    // line for each.
    uint32_t held_cores = 0;
    for (const Host *host = knowledge->pool.hosts; host < knowledge->pool.hosts + knowledge->pool.count;
         host++)
        held_cores += host->state == NODE_ABSENT && knowledge->setup.traits.wakes_nodes ? host->node->cores
                                                                                        : host->other_cores;
    unpinned_dispatch(knowledge, held_cores);
}

static void rest(Adaptive *adaptive, Knowledge *knowledge)
{
    if (adaptive->activity == SEARCHING)
        search_free(&adaptive->search);
    adaptive->activity = IDLE;
    if (!adaptive->is_resting)
        follower_close(&adaptive->follower);
    adaptive->is_resting = true;
    decide_next_task(knowledge, &(TaskRef){0});
    follow_nodes(&adaptive->follower, knowledge);
    knowledge->news = 0;
}

// With no plan to follow meanwhile, work would go to every node, and could not be taken back.
static bool awaits_first_plan(const Adaptive *adaptive)
{
    return adaptive->has_lever && adaptive->plans == 1 && adaptive->activity == SEARCHING;
}

static void plan(Knowledge *knowledge, void *state)
{
    Adaptive *adaptive = state;
    if (!adaptive->has_lever && adaptive->plans == 0)
        report_finding(knowledge, FOUND_NO_LEVER, NO_TASK, NO_INDEX, 0, 0);
    adaptive->follower.finding = NO_INDEX;
    if (knowledge->setup.several && knowledge->flows_left == knowledge->frames) {
        rest(adaptive, knowledge);
        return;
    }
    adaptive->is_resting = false;
    uint32_t plans = awaits_first_plan(adaptive) ? 0 : adaptive->plans;
    // A node that the plan can put to work at once is no news.
    if (!(knowledge->news & ~(unsigned)NEWS_NODE_IDLE) &&
        adaptive->follower.next_change_us > knowledge->now_us)
        dispatch(adaptive, knowledge);
    note_news(adaptive, knowledge);
    work_on_plan(adaptive, knowledge);
    if (awaits_first_plan(adaptive)) {
        call_again_at(knowledge, knowledge->now_us);
        return;
    }
    if (scout_is_up(knowledge))
        send_probes(knowledge, &adaptive->paths.shape);
    follow_nodes(&adaptive->follower, knowledge);
    dispatch(adaptive, knowledge);
    if (plans != adaptive->plans)
        adaptive->queue_then = knowledge->queue.count;
    if (unblock_queue(knowledge))
        knowledge->news |= NEWS_NODES;
    if (adaptive->activity != IDLE)
        call_again_at(knowledge, knowledge->now_us);
    else if (knowledge->news)
        call_again_at(knowledge, (int64_t)most((double)glance_time_us(adaptive, knowledge),
                                               (double)knowledge->now_us + 1));
    if (knowledge->pool.in_use)
        call_again_at(knowledge, adaptive->next_review_us);
}

const Policy policy_adaptive = {"adaptive", ORDER_LONGEST_PATH, create, plan, destroy};
