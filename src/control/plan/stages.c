// Forecasts for a large graph. Each stage of its depth is work that flows onto the open nodes, at a rate that
// both their cores and the stage's own longest path limit. Several workflows flow side by side, and each
// takes what those before it in line leave.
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

static double cores_wanted(Load load)
{
    return least(CORES_WANTED * load.work_s / load.span_s, 1.25 * load.work_s / load.span_s + 8);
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
    return stages * (8 + outlook->pool.count / 2) * (size_t)most(outlook->stake_count, 1);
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
        for (uint32_t node = 0; node < outlook->pool.count && crew.cores < cores_wanted(load); node++) {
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

// A workflow on its way through its stages.
typedef struct {
    const Stage *stages;
    Part *part;
    double turn_s, place_s; // the workflow's, and the stage's in line
    int stage;
    Load load;
    double share_left;      // of the stage
    double whole_s, joules; // that all of the stage would take on the cores that it has now
} Lane;

typedef struct {
    const Outlook *outlook;
    const Plan *plan;
    const Future *future;
    Uptime *nodes;
    bool *busy;
    double now_s, joules;
    Lane *lanes, *lanes_end; // those with work left, in line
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

// Gathers the thriftiest open nodes that the lanes can use. Returns when a node next opens that they could
// use too.
static double muster(Flowing *flowing, Crew *crew)
{
    const Outlook *outlook = flowing->outlook;
    double wanted_cores = 0;
    for (const Lane *lane = flowing->lanes; lane < flowing->lanes_end && wanted_cores < outlook->pool.cores;
         lane++)
        wanted_cores += cores_wanted(lane->load);
    double change_s = INFINITY, room_watts = outlook->pool.cap_watts;
    uint32_t room_nodes = outlook->pool.most_in_use;
    for (uint32_t i = 0; isfinite(room_watts) && i < outlook->pool.count; i++) {
        const Host *host = &outlook->pool.hosts[i];
        bool off = host->may_sleep && flowing->nodes[i].opens_s > flowing->now_s;
        room_watts -= host->draw * (off ? host->node->off_watts : host->node->idle_watts);
    }
    for (uint32_t i = 0; i < outlook->pool.count; i++) {
        uint32_t node = outlook->thrifty_order[i];
        bool wanted = room_nodes > 0 && crew->cores < wanted_cores,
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

// Returns false if it has none left.
static bool enter_next_stage(const Flowing *flowing, Lane *lane)
{
    lane->part->end_s = flowing->now_s;
    while (++lane->stage < STAGE_COUNT) {
        const Stage *stage = &lane->stages[lane->stage];
        if (stage->work_s > 0) {
            lane->load = load_of(lane->stages, lane->stage, flowing->future->scale);
            lane->share_left = 1;
            // As in the queue; but no task that runs is stopped for another.
            lane->place_s = stage->running_s > stage->work_s / 2 ? -INFINITY : lane->turn_s - stage->path_s;
            return true;
        }
    }
    return false;
}

static void join_line(Flowing *flowing, Lane lane)
{
    Lane *at = --flowing->lanes;
    for (; at + 1 < flowing->lanes_end && at[1].place_s < lane.place_s; at++)
        *at = at[1];
    *at = lane;
}

static void line_up(Flowing *flowing, Part *parts)
{
    const Outlook *outlook = flowing->outlook;
    const Stake *stakes = outlook->stake_count ? outlook->stakes : &(Stake){.stages = outlook->shape.left};
    for (uint32_t i = outlook->stake_count ? outlook->stake_count : 1; i-- > 0;) {
        Lane lane = {.stages = stakes[i].stages, .part = &parts[i], .turn_s = stakes[i].turn_s, .stage = -1};
        if (enter_next_stage(flowing, &lane))
            join_line(flowing, lane);
    }
}

// Returns the first lane that gets nothing.
static Lane *share_crew(const Flowing *flowing, Crew crew)
{
    Lane *lane = flowing->lanes;
    for (; lane < flowing->lanes_end && crew.cores >= 1; lane++) {
        lane->whole_s = stage_seconds(&crew, lane->load, flowing->outlook->cluster);
        lane->joules = crew.dynamic_watts * lane->load.work_s / crew.speed;
        double left = 1 - lane->load.work_s / crew.speed / lane->whole_s;
        crew = (Crew){left * crew.cores, left * crew.speed, left * crew.dynamic_watts};
    }
    return lane;
}

// Until a stage ends or a node opens.
static void flow_on(Flowing *flowing)
{
    Crew crew = {0};
    double opens_s = muster(flowing, &crew) - flowing->now_s, seconds = INFINITY, shortest_s = INFINITY;
    Lane *unserved = share_crew(flowing, crew);
    for (const Lane *lane = flowing->lanes; lane < unserved; lane++) {
        seconds = least(seconds, lane->share_left * lane->whole_s);
        shortest_s = least(shortest_s, lane->whole_s);
    }
    // Openings that are close together count as one, which bounds the work here.
    double gap_s = least(shortest_s / 16, (flowing->now_s - flowing->outlook->now_s) / 10);
    seconds = least(seconds, most(opens_s, gap_s)) + 1e-6;
    flowing->now_s += seconds;
    Lane *first = flowing->lanes;
    flowing->lanes = unserved;
    while (unserved > first) {
        Lane lane = *--unserved;
        double share = least(lane.share_left, seconds / lane.whole_s);
        flowing->joules += share * lane.joules;
        lane.part->joules += share * lane.joules;
        lane.share_left -= share;
        if (lane.share_left > 0 || enter_next_stage(flowing, &lane))
            join_line(flowing, lane);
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

Forecast stages_forecast(const Outlook *outlook, const Plan *plan, const Future *future, Uptime *nodes,
                         Part *parts)
{
    Lane *lanes = NEW(Lane, outlook->stake_count + 1), *end = lanes + outlook->stake_count + 1;
    Flowing flowing = {outlook,        plan, future, nodes, NEW(bool, outlook->pool.count),
                       outlook->now_s, 0,    end,    end};
    line_up(&flowing, parts);
    for (uint32_t node = 0; node < outlook->pool.count; node++)
        nodes[node] = uptime_begin(outlook, node, plan->windows[node]);
    if (!holds_largest(outlook, nodes))
        flowing.now_s = INFINITY;
    while (flowing.lanes < flowing.lanes_end && isfinite(flowing.now_s))
        flow_on(&flowing);
    for (uint32_t node = 0; node < outlook->pool.count && isfinite(flowing.now_s); node++) {
        set_busy(&flowing, node, false);
        flowing.joules += uptime_end(&nodes[node], outlook, node, plan->windows[node], flowing.now_s);
    }
    free(flowing.busy);
    free(lanes);
    return (Forecast){flowing.now_s, flowing.joules, nodes, stages_effort(outlook), parts};
}
