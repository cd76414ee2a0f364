#include "control/plan/outlook.h"

#include "base/random.h"
#include "control/numbers.h"
#include "control/plan/dues.h"
#include "control/tasks.h"
#include "model/summary.h"

#define CROWDED_LOAD 0.7

// NAN, for a part that is not stated, gives way to any number.
static Goal tightest_goal(const Knowledge *knowledge)
{
    Goal all = GOAL_UNSTATED;
    for (size_t i = knowledge->oldest; i < knowledge->admitted; i++) {
        const Flow *flow = &knowledge->flows.items[i];
        if (!flow->graph)
            continue;
        const Goal *goal = &flow->goal;
        bool stated = goal_has_aim(goal);
        bool limited = !isnan(goal->power_cap_w) || !isnan(goal->max_nodes);
        all.deadline_s = fmin(all.deadline_s, us_to_seconds(flow->arrived_us) + goal->deadline_s);
        all.slowdown = fmin(all.slowdown, stated || limited ? goal->slowdown : DEFAULT_SLOWDOWN);
        all.budget_j = fmin(all.budget_j, goal->budget_j);
        all.save = fmax(all.save, goal->save);
        all.fastest |= goal->fastest || (limited && !stated);
    }
    return all;
}

static double core_speed(const Knowledge *knowledge, const Shape *shape, const Host *host)
{
    const Runtimes *runtimes = &knowledge->runtimes;
    double fastest_s = 1e-9, here_s = 1e-9;
    for (uint32_t kind = 0; kind < runtimes->kinds.count; kind++) {
        fastest_s += shape->kind_work_s[kind];
        here_s += shape->kind_work_s[kind] * runtimes_paces(runtimes, kind)[host->group] /
                  runtimes->kinds.items[kind].least_pace;
    }
    return fastest_s / here_s;
}

static Readiness readiness(const Knowledge *knowledge, uint32_t node)
{
    const Host *host = &knowledge->pool.hosts[node];
    const NodeRecord *record = &knowledge->nodes[node];
    double now = now_s(knowledge), since = us_to_seconds(record->changed_us);
    Readiness ready = {now, record->boot_s, 0, !record->avoided,
                       knowledge->runtimes.groups.items[host->group].doubted};
    if (host->state == NODE_BOOTING)
        ready.ready_s = most(since + record->boot_s, now + 1e-3);
    else if (host->state == NODE_HALTING)
        ready.ready_s = most(since + host->node->shutdown_s, now) + record->boot_s;
    else if (host->state != NODE_ON)
        ready.ready_s = now + record->boot_s;
    if (host->state == NODE_ABSENT)
        ready.usable = ready.usable && !reacts_to(knowledge, FOUND_NODE_LOST);
    else if (record->late)
        ready.usable = ready.usable && !reacts_to(knowledge, FOUND_NODE_LATE);
    else if (host->state != NODE_ON && !host->may_sleep)
        ready.usable = ready.usable && host->state == NODE_BOOTING;
    return ready;
}

static void survey_nodes(Outlook *outlook, Knowledge *knowledge)
{
    Pool *pool = &knowledge->pool;
    double *keys = NEW(double, pool->count), *speeds = NEW(double, outlook->group_count);
    outlook->nodes = ARENA_NEW(&outlook->arena, Readiness, pool->count);
    for (uint32_t i = 0; i < pool->count; i++) {
        const Host *host = &pool->hosts[i];
        if (speeds[host->group] == 0)
            speeds[host->group] = core_speed(knowledge, &outlook->shape, host);
        outlook->nodes[i] = readiness(knowledge, i);
        outlook->has_doubt |= outlook->nodes[i].doubted;
        outlook->nodes[i].speed = speeds[host->group] / host->lag;
        // A node that stays on regardless costs only what the work adds.
        double floor_watts =
            host->may_sleep && !host->other_cores ? host->node->off_watts : host->node->idle_watts;
        outlook->floor_watts += host->draw * floor_watts;
        double watts = host->draw * (host->node->busy_watts - floor_watts);
        keys[i] =
            least(watts / host->node->cores / outlook->nodes[i].speed, 9e4) + 1e5 * !outlook->nodes[i].usable;
    }
    pool_sort(pool, keys);
    outlook->thrifty_order = ARENA_NEW(&outlook->arena, uint32_t, pool->count);
    for (uint32_t i = 0; i < pool->count; i++) {
        outlook->thrifty_order[i] = pool->order[i];
        keys[i] = (double)pool->hosts[i].group * pool->count + pool->hosts[i].position;
    }
    pool_sort(pool, keys);
    pool_copy(&outlook->pool, pool);
    for (uint32_t i = 0; i < pool->count; i++)
        outlook->pool.hosts[i].may_sleep &=
            !pool->hosts[i].other_cores && reacts_to(knowledge, FOUND_SPARE_CAPACITY);
    free(keys);
    free(speeds);
}

Demand demand_of(const Knowledge *knowledge, TaskRef ref)
{
    const TaskState *task = state_of(knowledge, ref);
    bool shuns = task->failures > 0 && reacts_to(knowledge, FOUND_TASK_FAILED);
    return (Demand){resources_of(knowledge, ref), shuns ? task->node : NO_INDEX,
                    runtimes_paces(&knowledge->runtimes, kind_of(knowledge, ref)),
                    (float)work_of(knowledge, ref),
                    task->tail_s + (float)flow_of(knowledge, ref)->due_before_last_s};
}

static Job job_for(const Outlook *outlook, const Knowledge *knowledge, TaskRef ref, uint32_t first_throttle)
{
    const TaskNeeds *needs = needs_of(knowledge, ref);
    const TaskState *task = state_of(knowledge, ref);
    if (needs->role != ROLE_WORK) {
        int64_t spent_us = task->phase == TASK_PLACED
                               ? knowledge->now_us - knowledge->attempts.items[task->attempt_at].start_us
                               : 0;
        float wait_s = (float)most(wait_of(knowledge, ref) - us_to_seconds(spent_us), 0);
        return (Job){.node = NO_INDEX, .throttle = NO_INDEX, .wait_s = wait_s, .is_join = true};
    }
    Job job = {.demand = demand_of(knowledge, ref),
               .kind = kind_of(knowledge, ref),
               .node = task->phase == TASK_PLACED ? task->node : NO_INDEX,
               .throttle = needs->throttle < flow_of(knowledge, ref)->graph->throttle_count
                               ? first_throttle + needs->throttle
                               : NO_INDEX};
    job.demand.paces = &outlook->believed.paces[job.kind * outlook->group_count];
    job.is_news = !kind_is_timed(&knowledge->runtimes.kinds.items[job.kind]);
    return job;
}

// Numbers the tasks that may still run.
static uint32_t number_jobs(const Knowledge *knowledge, uint32_t *jobs)
{
    uint32_t base = 0, count = 0;
    for (uint32_t workflow = knowledge->oldest; workflow < knowledge->admitted; workflow++) {
        const Flow *flow = &knowledge->flows.items[workflow];
        for (uint32_t place = 0; flow->graph && place < flow->graph->task_count; place++) {
            uint32_t task = flow->graph->order[place], unmet = 0;
            const Lists *parents = &flow->graph->parents;
            for (uint32_t i = parents->start[task]; i < parents->start[task + 1]; i++)
                unmet += jobs[base + parents->items[i]] != NO_INDEX;
            // One that waits for a parent that will never end is left out with it.
            bool may_run = flow->tasks[task].phase == TASK_PLACED ||
                           (flow->tasks[task].phase < TASK_DONE && unmet == flow->tasks[task].unmet);
            jobs[base + task] = may_run ? count++ : NO_INDEX;
        }
        base += flow->graph ? flow->graph->task_count : 0;
    }
    return count;
}

static void list_jobs(Outlook *outlook, const Knowledge *knowledge, uint32_t *jobs)
{
    uint32_t count = outlook->job_count = number_jobs(knowledge, jobs), base = 0;
    outlook->jobs = ARENA_NEW(&outlook->arena, Job, count);
    VEC(uint32_t) edges = {0}, room = {0};
    for (uint32_t workflow = knowledge->oldest; workflow < knowledge->admitted; workflow++) {
        const Flow *flow = &knowledge->flows.items[workflow];
        if (!flow->graph)
            continue;
        const Lists *children = &flow->graph->children;
        for (uint32_t task = 0; task < flow->graph->task_count; task++) {
            if (jobs[base + task] == NO_INDEX)
                continue;
            Job *job = &outlook->jobs[jobs[base + task]];
            *job = job_for(outlook, knowledge, (TaskRef){workflow, task}, (uint32_t)room.count);
            job->unmet =
                job->node == NO_INDEX && flow->tasks[task].phase != TASK_PLACED ? flow->tasks[task].unmet : 0;
            outlook->has_news |= job->is_news;
            job->ref = (TaskRef){workflow, task};
            job->key = queue_key(knowledge, job->ref) +
                       (job->is_join ? 0 : (int64_t)(flow->tasks[task].lead_s * 1e6));
            job->stake = flow->stake;
            job->path_s = flow->tasks[task].path_s;
            job->gathers = lists_length(&flow->graph->parents, task) > 1;
            job->first_child = (uint32_t)edges.count;
            for (uint32_t i = children->start[task]; i < children->start[task + 1]; i++)
                if (jobs[base + children->items[i]] != NO_INDEX &&
                    flow->tasks[children->items[i]].phase != TASK_PLACED)
                    vec_push(&edges, jobs[base + children->items[i]]);
            job->end_child = (uint32_t)edges.count;
        }
        for (uint32_t i = 0; i < flow->graph->throttle_count; i++)
            vec_push(&room, (int32_t)(flow->graph->throttle_limits[i] - flow->throttles[i].running) > 0
                                ? flow->graph->throttle_limits[i] - flow->throttles[i].running
                                : 0);
        base += flow->graph->task_count;
    }
    outlook->children = edges.items;
    outlook->edge_count = edges.count;
    outlook->throttle_room = room.items;
    outlook->throttle_count = (uint32_t)room.count;
}

void outlook_make(Outlook *outlook, Knowledge *knowledge, const Shape *shape, uint32_t future_count)
{
    const Runtimes *runtimes = &knowledge->runtimes;
    *outlook = (Outlook){
        .now_s = now_s(knowledge),
        .spent_j = knowledge->spent_j,
        .goal = tightest_goal(knowledge),
        .open_ended = knowledge->setup.open_ended,
        .crowding = knowledge->setup.open_ended ? least(pow(knowledge->load / CROWDED_LOAD, 3), 1) : 0,
        .traits = knowledge->setup.traits,
        .cluster = knowledge->setup.cluster,
        .standing_watts =
            knowledge->setup.traits.can_set_step ? cluster_standing_watts(knowledge->setup.cluster) : 0,
        .group_count = (uint32_t)runtimes->groups.count,
        .staged = shape->task_count > MOST_TASKS_FORECAST || shape->edge_count > 50 * MOST_TASKS_FORECAST,
        .shape = *shape,
        .future_count = future_count};
    const Flow *oldest = &knowledge->flows.items[knowledge->oldest];
    outlook->start_s = us_to_seconds(oldest->arrived_us);
    if (knowledge->setup.several)
        outlook->spent_j -= oldest->spent_before_j;
    survey_nodes(outlook, knowledge);
    outlook->believed.paces = ARENA_NEW(&outlook->arena, float, runtimes->paces.count);
    for (size_t i = 0; i < runtimes->paces.count; i++)
        outlook->believed.paces[i] = runtimes->paces.items[i];
    if (knowledge->setup.several)
        dues_settle(outlook, knowledge);
    uint32_t *jobs = NEW(uint32_t, outlook->staged ? 0 : shape->task_count);
    if (!outlook->staged)
        list_jobs(outlook, knowledge, jobs);
    outlook_sample(outlook, knowledge, jobs);
    free(jobs);
}

void outlook_leads(const Outlook *outlook, Stagger stagger, float *leads_s)
{
    for (uint32_t number = outlook->job_count; number-- > 0;) {
        const Job *job = &outlook->jobs[number];
        double tail_s = 0, led_tail_s = 0;
        for (uint32_t i = job->first_child; i < job->end_child && stagger.most_s > 0; i++) {
            uint32_t child = outlook->children[i];
            tail_s = most(tail_s, outlook->jobs[child].path_s);
            led_tail_s = most(led_tail_s, outlook->jobs[child].path_s + leads_s[child]);
        }
        Random random = random_stream(stagger.seed + job->ref.workflow, job->ref.task);
        leads_s[number] =
            (float)(led_tail_s - tail_s + (job->gathers ? stagger.most_s * random_unit(&random) : 0));
    }
}

void outlook_free(Outlook *outlook)
{
    pool_free(&outlook->pool);
    free(outlook->children);
    free(outlook->throttle_room);
    arena_free(&outlook->arena);
    *outlook = (Outlook){0};
}
