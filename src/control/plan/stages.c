// Forecasts for a large graph. Each stage of its depth is work that flows onto the open nodes, at a rate that
// both their cores and the stage's own longest path limit.
#include "control/numbers.h"
#include "control/plan/forecast.h"

#define CORES_WANTED 2.0 // times a stage's mean parallelism; more would hardly shorten it

typedef struct {
    double work_s, span_s, tasks;
} Load;

// What a set of nodes offers a stage.
typedef struct {
    double cores, speed;  // `speed` sums over the cores
    double dynamic_watts; // with all of those cores busy
} Crew;

static Load load_of(const Stage *stages, int stage, double scale)
{
    double later_s = 0;
    for (int i = stage + 1; i < STAGE_COUNT; i++)
        later_s = most(later_s, stages[i].path_s);
    double work_s = stages[stage].work_s, mean_s = work_s / stages[stage].tasks;
    return (Load){work_s * scale, most(stages[stage].path_s - later_s, 0.1 * mean_s) * scale,
                  stages[stage].tasks};
}

static bool wants_more(const Crew *crew, Load load)
{
    return crew->cores <
           least(CORES_WANTED * load.work_s / load.span_s, 1.25 * load.work_s / load.span_s + 8);
}

static void enlist(Crew *crew, const Host *host, uint32_t cores, const Future *future)
{
    crew->cores += cores;
    crew->speed += cores * future->speeds[host->group] / host_pace(host, cores);
    crew->dynamic_watts += host_dynamic_watts(host, cores, 0);
}

static double stage_seconds(const Crew *crew, Load load, const Cluster *cluster)
{
    double by_path_s = load.span_s * crew->cores / crew->speed, by_cores_s = load.work_s / crew->speed;
    if (cluster->starts_per_s > 0)
        by_cores_s = most(by_cores_s, load.tasks / cluster->starts_per_s);
    // A little above the greater of the two where they are close, since tasks then get in each other's way.
    double longer_s = most(by_path_s, by_cores_s), ratio = least(by_path_s, by_cores_s) / longer_s;
    return longer_s * (1 + 0.12 * square(square(ratio)));
}

size_t stages_effort(const Outlook *outlook)
{
    size_t stages = 1;
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        stages += outlook->shape.left[stage].tasks > 0;
    return stages * (8 + outlook->pool.count / 2);
}

void stages_stock(const Outlook *outlook, Future *future)
{
    const Shape *shape = &outlook->shape;
    double idle_watts = 0;
    future->stock_s = outlook->start_s;
    future->stock_j = 0;
    for (int stage = 0; stage < STAGE_COUNT; stage++) {
        if (!(shape->whole[stage].work_s > 0))
            continue;
        double share_left = shape->left[stage].work_s / shape->whole[stage].work_s;
        Load load = load_of(shape->whole, stage, 1 + share_left * (future->scale - 1));
        Crew crew = {0};
        for (uint32_t node = 0; node < outlook->pool.count && wants_more(&crew, load); node++) {
            Host host = outlook->pool.hosts[node];
            host.step = 0;
            enlist(&crew, &host, host.node->cores, future);
        }
        future->stock_s += stage_seconds(&crew, load, outlook->cluster);
        future->stock_j += crew.dynamic_watts * load.work_s / crew.speed;
    }
    for (uint32_t node = 0; node < outlook->pool.count; node++)
        idle_watts += outlook->pool.hosts[node].draw * outlook->pool.hosts[node].node->idle_watts;
    future->stock_j += idle_watts * future->stock_s;
}

typedef struct {
    const Outlook *outlook;
    const Plan *plan;
    const Future *future;
    Uptime *nodes;
    bool *busy;
    double now_s, joules;
} Flowing;

static void set_busy(Flowing *flowing, uint32_t node, bool busy)
{
    Uptime *uptime = &flowing->nodes[node];
    if (busy && !flowing->busy[node])
        flowing->joules += uptime_wake(uptime, flowing->outlook, node, flowing->now_s);
    else if (!busy && flowing->busy[node])
        flowing->joules += uptime_rest(uptime, flowing->outlook, node, flowing->now_s);
    if (busy)
        uptime->first_use_s = least(uptime->first_use_s, flowing->now_s);
    flowing->busy[node] = busy;
}

// Gathers the thriftiest open nodes that the stage can use. Returns when a node next opens that it could use
// too.
static double muster(Flowing *flowing, Load load, Crew *crew)
{
    const Outlook *outlook = flowing->outlook;
    double change_s = INFINITY, room_watts = outlook->pool.cap_watts;
    uint32_t room_nodes = outlook->pool.most_in_use;
    for (uint32_t i = 0; isfinite(room_watts) && i < outlook->pool.count; i++) {
        const Host *host = &outlook->pool.hosts[i];
        bool off = host->may_sleep && flowing->nodes[i].opens_s > flowing->now_s;
        room_watts -= host->draw * (off ? host->node->off_watts : host->node->idle_watts);
    }
    for (uint32_t i = 0; i < outlook->pool.count; i++) {
        uint32_t node = outlook->thrifty_order[i];
        bool wanted = room_nodes > 0 && wants_more(crew, load),
             open = flowing->nodes[node].opens_s <= flowing->now_s;
        uint32_t cores = 0;
        if (wanted && open) {
            Host host = outlook->pool.hosts[node];
            host.step = flowing->plan->settings[host.group].step;
            host_follow_plan(&host, flowing->plan);
            cores = (uint32_t)least(host.core_limit, host.node->cores - host.other_cores);
            double watts = isfinite(room_watts) ? host_dynamic_watts(&host, cores, 0) : 0;
            cores = watts > 0 ? (uint32_t)(cores * clamp(room_watts / watts, 0, 1)) : cores;
            room_watts -= watts;
            enlist(crew, &host, cores, flowing->future);
        } else if (wanted) {
            change_s = least(change_s, flowing->nodes[node].opens_s);
        }
        room_nodes -= cores > 0;
        set_busy(flowing, node, cores > 0);
    }
    return change_s;
}

static void flow_through(Flowing *flowing, Load load)
{
    for (double share_left = 1; share_left > 0 && isfinite(flowing->now_s);) {
        Crew crew = {0};
        double change_s = muster(flowing, load, &crew);
        double whole_s = crew.cores > 0 ? stage_seconds(&crew, load, flowing->outlook->cluster) : INFINITY;
        // Openings that are close together count as one, which bounds the work here.
        change_s = most(change_s, flowing->now_s + (crew.cores > 0 ? whole_s / 16 : 0));
        double share = crew.cores > 0 ? least(share_left, (change_s - flowing->now_s) / whole_s) : 0;
        if (crew.cores > 0)
            flowing->joules += share * crew.dynamic_watts * load.work_s / crew.speed;
        flowing->now_s = share < share_left ? change_s : flowing->now_s + share * whole_s;
        share_left -= share;
    }
}

// The stages do not know which task needs what, so some open node must hold the largest.
static bool holds_largest(const Outlook *outlook, const Uptime *nodes)
{
    bool possible = false;
    for (uint32_t node = 0; node < outlook->pool.count; node++) {
        bool holds = outlook->nodes[node].usable &&
                     node_could_hold(outlook->pool.hosts[node].node, outlook->shape.largest);
        if (holds && isfinite(nodes[node].opens_s))
            return true;
        possible |= holds;
    }
    return !possible;
}

Forecast stages_forecast(const Outlook *outlook, const Plan *plan, const Future *future, Uptime *nodes)
{
    Flowing flowing = {outlook, plan, future, nodes, NEW(bool, outlook->pool.count), outlook->now_s, 0};
    for (uint32_t node = 0; node < outlook->pool.count; node++)
        nodes[node] = uptime_begin(outlook, node, plan->windows[node]);
    if (!holds_largest(outlook, nodes))
        flowing.now_s = INFINITY;
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        if (outlook->shape.left[stage].work_s > 0)
            flow_through(&flowing, load_of(outlook->shape.left, stage, future->scale));
    for (uint32_t node = 0; node < outlook->pool.count && isfinite(flowing.now_s); node++) {
        set_busy(&flowing, node, false);
        flowing.joules += uptime_end(&nodes[node], outlook, node, plan->windows[node], flowing.now_s);
    }
    free(flowing.busy);
    return (Forecast){flowing.now_s, flowing.joules, nodes, stages_effort(outlook), NULL};
}
