#include "control/plan/forecast.h"

#include <string.h>

#include "control/numbers.h"

// An event's value is a job that ends, or one of these added to a node.
#define EVENT_OPENS (UINT64_C(1) << 32)
#define EVENT_BOOTS (UINT64_C(2) << 32)

// With every kind timed, a bad future shows itself after about this share of the time left.
#define RECOGNISED_SHARE 0.25

struct Forecaster {
    const Outlook *outlook;
    const Future *future;
    Pool pool;
    Placer placer;
    Uptime *uptimes;
    Part *parts;                             // by stake, and one more for jobs that have none
    uint32_t *unmet, *nodes, *throttle_room; // the first two by job
    uint32_t *places, *in_line;              // each job's place in line, and the reverse
    Stagger stagger;                         // that they are for
    uint64_t *ready;                         // by place
    uint32_t ready_count, first_ready, jobs_left;
    Heap events;
    VEC(uint32_t) held_boots; // nodes that wait for room under the cap
    double now_s, joules, gate_s;
    double rescue_s; // from when the plan is given up
    bool rescue_on_news;
    uint32_t rescued; // how far along the thrifty order nodes have been woken
    uint32_t coming_cores;
    size_t effort;
};

Forecaster *forecaster_create(const Outlook *outlook)
{
    Forecaster *f = NEW(Forecaster, 1);
    *f = (Forecaster){.outlook = outlook,
                      .uptimes = NEW(Uptime, outlook->pool.count),
                      .parts = NEW(Part, outlook->stake_count + 1),
                      .unmet = NEW(uint32_t, outlook->job_count),
                      .nodes = NEW(uint32_t, outlook->job_count),
                      .places = NEW(uint32_t, outlook->job_count),
                      .in_line = NEW(uint32_t, outlook->job_count),
                      .stagger = {-1, 0},
                      .throttle_room = NEW(uint32_t, outlook->throttle_count),
                      .ready = NEW(uint64_t, bits_words(outlook->job_count))};
    f->placer = (Placer){.pool = &f->pool,
                         .groups = NEW(GroupRange, outlook->group_count),
                         .group_count = outlook->group_count,
                         .start_delay_s = outlook->cluster->start_delay_s};
    return f;
}

void forecaster_destroy(Forecaster *f)
{
    if (!f)
        return;
    pool_free(&f->pool);
    free(f->placer.groups);
    free(f->uptimes);
    free(f->parts);
    free(f->unmet);
    free(f->places);
    free(f->in_line);
    free(f->nodes);
    free(f->throttle_room);
    free(f->ready);
    vec_free(&f->events);
    vec_free(&f->held_boots);
    free(f);
}

static double horizon_s(const Outlook *outlook, const Future *future)
{
    double end_s = isfinite(future->deadline_s) ? future->deadline_s : 1.5 * future->stock_s;
    return most(end_s - outlook->now_s, 1e-3);
}

double forecast_target_s(const Outlook *outlook, const Plan *plan, const Future *future)
{
    // Thrift must not send a task to a doubted node while a trusted one has room.
    return outlook->now_s + (outlook->has_doubt ? 0 : plan->manner.patience) * horizon_s(outlook, future);
}

void host_follow_plan(Host *host, const Plan *plan)
{
    host->core_limit = plan->settings[host->group].core_limit;
}

static inline void schedule(Forecaster *f, double time_s, uint64_t event)
{
    heap_push(&f->events, (int64_t)(least(time_s, 1e12) * 1e6), event);
}

static inline void make_ready(Forecaster *f, uint32_t job)
{
    if (f->outlook->jobs[job].is_join) {
        schedule(f, f->now_s + f->outlook->jobs[job].wait_s, job);
        return;
    }
    uint32_t place = f->places[job];
    bits_put(f->ready, place, true);
    f->ready_count++;
    f->first_ready = place < f->first_ready ? place : f->first_ready;
}

static void expect_node(Forecaster *f, uint32_t node)
{
    const Uptime *uptime = &f->uptimes[node];
    // Only a cap makes it matter when the boot begins.
    if (isfinite(f->pool.cap_watts) && f->pool.hosts[node].state == NODE_OFF)
        schedule(f, uptime->opens_s - f->outlook->nodes[node].boot_s, EVENT_BOOTS + node);
    else
        schedule(f, uptime->opens_s, EVENT_OPENS + node);
    f->coming_cores += f->pool.hosts[node].node->cores;
}

static void begin_nodes(Forecaster *f, const Plan *plan)
{
    const Outlook *outlook = f->outlook;
    pool_copy(&f->pool, &outlook->pool);
    for (uint32_t node = 0; node < f->pool.count; node++) {
        Host *host = &f->pool.hosts[node];
        Uptime *uptime = &f->uptimes[node];
        *uptime = uptime_begin(outlook, node, plan->windows[node]);
        host->open = uptime->opens_s <= f->now_s;
        host->release_s = plan->windows[node].until_s;
        host->step = plan->settings[host->group].step;
        host_follow_plan(host, plan);
        if (uptime->asleep || (host->may_sleep && !host->used.cores && isinf(uptime->opens_s)))
            host->state = NODE_OFF;
        pool_refresh(&f->pool, host);
        if (!host->open && isfinite(uptime->opens_s))
            expect_node(f, node);
    }
    placer_survey(&f->placer);
}

static void line_up(Forecaster *f, Stagger stagger)
{
    const Outlook *outlook = f->outlook;
    float *leads_s = NEW(float, outlook->job_count);
    outlook_leads(outlook, stagger, leads_s);
    Heap line = {0};
    for (uint32_t i = 0; i < outlook->job_count; i++) {
        const Job *job = &outlook->jobs[i];
        heap_push(&line, job->is_join ? 0 : job->key - (int64_t)(leads_s[i] * 1e6),
                  (uint64_t)job->ref.task << 32 | i);
    }
    for (uint32_t place = 0; line.count; place++) {
        f->in_line[place] = (uint32_t)heap_pop(&line).value;
        f->places[f->in_line[place]] = place;
    }
    f->stagger = stagger;
    f->effort += 2 * (size_t)outlook->job_count;
    vec_free(&line);
    free(leads_s);
}

static void begin_jobs(Forecaster *f, const Plan *plan)
{
    const Outlook *outlook = f->outlook;
    memset(f->ready, 0, bits_words(outlook->job_count) * sizeof *f->ready);
    for (uint32_t i = 0; i < outlook->throttle_count; i++)
        f->throttle_room[i] = outlook->throttle_room[i];
    for (uint32_t i = 0; i < outlook->job_count; i++) {
        const Job *job = &outlook->jobs[i];
        f->unmet[i] = job->unmet;
        f->nodes[i] = job->node;
        if (job->node != NO_INDEX) {
            const Host *real = &outlook->pool.hosts[job->node], *host = &f->pool.hosts[job->node];
            bool retuned = plan->settings[real->group].step != real->step;
            schedule(f,
                     f->now_s + f->future->work[i] * (retuned ? host_pace(host, 1) / host_pace(real, 1) : 1),
                     i);
            f->parts[job->stake].joules += f->future->work[i] * host_task_watts(host, job->demand.needs);
        } else if (job->unmet == 0) {
            make_ready(f, i);
        }
    }
}

static inline void start_job(Forecaster *f, uint32_t number, Choice choice)
{
    const Job *job = &f->outlook->jobs[number];
    const Cluster *cluster = f->outlook->cluster;
    Host *host = choice.host;
    uint32_t node = node_of(&f->pool, host);
    if (host->used.cores == 0)
        f->joules += uptime_wake(&f->uptimes[node], f->outlook, node, f->now_s);
    f->uptimes[node].first_use_s = least(f->uptimes[node].first_use_s, f->now_s);
    pool_take(&f->pool, host, job->demand.needs);
    host->busy_until_s = most(host->busy_until_s, f->now_s + choice.seconds);
    f->nodes[number] = node;
    f->parts[job->stake].joules += choice.seconds * host_task_watts(host, job->demand.needs);
    bits_put(f->ready, f->places[number], false);
    f->ready_count--;
    if (job->throttle != NO_INDEX)
        f->throttle_room[job->throttle]--;

    double start_s = most(f->now_s, f->gate_s);
    if (cluster->starts_per_s > 0)
        f->gate_s = start_s + 1 / cluster->starts_per_s;
    // Tasks that wait will soon share the node with this one.
    uint32_t crowd = host->used.cores + f->ready_count < host->core_limit ? host->used.cores + f->ready_count
                                                                          : host->core_limit;
    double seconds =
        f->future->work[number] * f->future->paces[job->kind * f->outlook->group_count + host->group];
    schedule(f, start_s + cluster->start_delay_s + host_seconds(host, seconds, crowd), number);
}

static inline void dispatch(Forecaster *f)
{
    const Outlook *outlook = f->outlook;
    f->placer.reserved = NULL;
    uint32_t place = f->first_ready = bits_next(f->ready, f->first_ready, outlook->job_count);
    for (int passed = 0;
         place != NO_INDEX && passed <= MOST_PASSED_OVER && pool_next_roomy(&f->pool, 0, f->pool.count);
         place = bits_next(f->ready, place + 1, outlook->job_count)) {
        uint32_t number = f->in_line[place];
        const Job *job = &outlook->jobs[number];
        if (job->throttle != NO_INDEX && f->throttle_room[job->throttle] == 0)
            continue;
        Choice choice = placer_choose(&f->placer, &job->demand, f->now_s);
        f->effort++;
        if (choice.host)
            start_job(f, number, choice);
        else
            passed++;
    }
}

static inline void end_job(Forecaster *f, uint32_t number)
{
    const Job *job = &f->outlook->jobs[number];
    f->jobs_left--;
    f->parts[job->stake].end_s = f->now_s;
    for (uint32_t i = job->first_child; i < job->end_child; i++)
        if (--f->unmet[f->outlook->children[i]] == 0)
            make_ready(f, f->outlook->children[i]);
    if (job->is_join)
        return;
    if (job->throttle != NO_INDEX)
        f->throttle_room[job->throttle]++;
    if (job->is_news && f->rescue_on_news)
        f->rescue_s = least(f->rescue_s, f->now_s);
    Host *host = &f->pool.hosts[f->nodes[number]];
    pool_give_back(&f->pool, host, job->demand.needs);
    if (host->used.cores)
        return;
    f->joules += uptime_rest(&f->uptimes[f->nodes[number]], f->outlook, f->nodes[number], f->now_s);
    if (host->may_sleep && isinf(f->uptimes[f->nodes[number]].opens_s)) {
        host->state = NODE_OFF;
        pool_refresh(&f->pool, host);
    }
}

static void open_node(Forecaster *f, uint32_t node)
{
    Host *host = &f->pool.hosts[node];
    if (host->open)
        return;
    f->coming_cores -= host->node->cores;
    host->open = true;
    host->state = NODE_ON;
    pool_refresh(&f->pool, host);
    placer_note_open(&f->placer, host);
}

static void boot_held_nodes(Forecaster *f)
{
    while (f->held_boots.count &&
           pool_may_boot(&f->pool, &f->pool.hosts[f->held_boots.items[f->held_boots.count - 1]])) {
        uint32_t node = f->held_boots.items[--f->held_boots.count];
        f->pool.hosts[node].state = NODE_BOOTING;
        pool_refresh(&f->pool, &f->pool.hosts[node]);
        f->uptimes[node].opens_s = f->now_s + f->outlook->nodes[node].boot_s;
        schedule(f, f->uptimes[node].opens_s, EVENT_OPENS + node);
    }
}

static void wake_for_queue(Forecaster *f)
{
    const Outlook *outlook = f->outlook;
    f->placer.target_s = 0;
    for (; f->rescued < f->pool.count && f->coming_cores < f->ready_count; f->rescued++) {
        uint32_t node = outlook->thrifty_order[f->rescued];
        Host *host = &f->pool.hosts[node];
        Uptime *uptime = &f->uptimes[node];
        bool up = host->state == NODE_ON && (host->used.cores || !host->may_sleep);
        double opens_s =
            most(outlook->nodes[node].ready_s, f->now_s + (up ? 0 : outlook->nodes[node].boot_s));
        host->release_s = INFINITY;
        placer_note_open(&f->placer, host);
        if (!outlook->nodes[node].usable || uptime->opens_s <= opens_s)
            continue;
        f->coming_cores -= isfinite(uptime->opens_s) ? host->node->cores : 0;
        uptime->opens_s = opens_s;
        expect_node(f, node);
    }
}

static void play(Forecaster *f)
{
    while (f->jobs_left) {
        if (f->held_boots.count)
            boot_held_nodes(f);
        if (f->ready_count)
            dispatch(f);
        if (f->ready_count && f->now_s >= f->rescue_s)
            wake_for_queue(f);
        if (!f->events.count)
            return;
        int64_t now_us = f->events.items[0].key;
        double now_s = most((double)now_us * 1e-6, f->now_s);
        f->joules += f->pool.dynamic_watts * (now_s - f->now_s);
        f->now_s = now_s;
        while (f->events.count && f->events.items[0].key <= now_us) {
            uint64_t event = heap_pop(&f->events).value;
            if (event < EVENT_OPENS)
                end_job(f, (uint32_t)event);
            else if (event < EVENT_BOOTS)
                open_node(f, (uint32_t)event);
            else
                vec_push(&f->held_boots, (uint32_t)event);
        }
    }
}

Forecast forecast(Forecaster *f, const Plan *plan, const Future *future, bool rescue)
{
    const Outlook *outlook = f->outlook;
    for (uint32_t stake = 0; stake <= outlook->stake_count; stake++)
        f->parts[stake] = (Part){outlook->now_s, outlook->now_s, 0};
    if (outlook->staged)
        return stages_forecast(outlook, plan, future, f->uptimes, f->parts);
    f->future = future;
    f->now_s = outlook->now_s;
    f->joules = f->gate_s = 0;
    f->events.count = f->held_boots.count = 0;
    f->ready_count = f->first_ready = f->rescued = f->coming_cores = 0;
    f->jobs_left = outlook->job_count;
    f->effort = outlook->pool.count + outlook->edge_count / 16 + 20;
    f->rescue_on_news = rescue;
    f->rescue_s =
        rescue && !outlook->has_news ? f->now_s + RECOGNISED_SHARE * horizon_s(outlook, future) : INFINITY;
    f->placer.manner = plan->manner;
    f->placer.target_s = forecast_target_s(outlook, plan, future);
    f->placer.path_scale = horizon_s(outlook, future) / horizon_s(outlook, &outlook->believed);
    if (!stagger_equal(f->stagger, plan->stagger))
        line_up(f, plan->stagger);
    begin_nodes(f, plan);
    begin_jobs(f, plan);
    play(f);
    for (uint32_t node = 0; node < f->pool.count; node++)
        f->joules += uptime_end(&f->uptimes[node], outlook, node, plan->windows[node], f->now_s);
    return (Forecast){f->jobs_left ? INFINITY : f->now_s, f->joules, f->uptimes, f->effort, f->parts};
}
