#include "control/plan/moves.h"

#include "control/numbers.h"

typedef struct {
    const Outlook *outlook;
    Plan *plan;
    const Appraisal *best;
    Random *random;
    uint32_t first, end; // the positions of one group's nodes
    double left_s;       // until the best plan's median end
} Move;

static bool is_closed(const Move *move, uint32_t node)
{
    return window_is_closed(move->plan->windows[node], move->outlook->now_s) ||
           !move->outlook->nodes[node].usable;
}

static bool chance(const Move *move, double share)
{
    return random_unit(move->random) < share;
}

// Small numbers are the likeliest, and every size up to `limit` comes up.
static uint32_t some(const Move *move, uint32_t limit)
{
    return (uint32_t)least(pow(limit + 1.0, square(random_unit(move->random))), limit);
}

static double some_seconds(const Move *move)
{
    return move->left_s * pow(0.01, random_unit(move->random)) * 0.7;
}

// Picks the group of a random node that is closed, or open. Returns how many such nodes the group has.
static uint32_t pick_group(Move *move, bool closed)
{
    const Pool *pool = &move->outlook->pool;
    uint32_t groups = move->outlook->group_count, start = random_below(move->random, groups), count = 0;
    for (uint32_t tried = 0; tried < groups && count == 0; tried++) {
        move->first = move->end = 0;
        for (uint32_t position = 0; position < pool->count; position++) {
            uint32_t node = pool->order[position];
            if (pool->hosts[node].group != (start + tried) % groups)
                continue;
            move->first = move->end ? move->first : position;
            move->end = position + 1;
            count += is_closed(move, node) == closed && move->outlook->nodes[node].usable;
        }
    }
    return count;
}

// Steps through some of the picked group's open nodes, from the least preferred.
typedef struct {
    uint32_t position, skip, left;
    bool idle_only;
} Walk;

static Walk walk_open(Move *move)
{
    uint32_t open = pick_group(move, false);
    if (open == 0)
        return (Walk){0};
    uint32_t skip = chance(move, 0.6) ? 0 : random_below(move->random, open);
    return (Walk){move->end, skip, some(move, open - skip), false};
}

static uint32_t walk_next(const Move *move, Walk *walk)
{
    const Pool *pool = &move->outlook->pool;
    while (walk->left && walk->position > move->first) {
        uint32_t node = pool->order[--walk->position];
        if (is_closed(move, node) || (walk->idle_only && pool->hosts[node].used.cores))
            continue;
        if (walk->skip == 0) {
            walk->left--;
            return node;
        }
        walk->skip--;
    }
    return NO_INDEX;
}

static double close_some(Move *move)
{
    double speed = 0;
    Walk walk = walk_open(move);
    walk.idle_only = chance(move, 0.3);
    for (uint32_t node; (node = walk_next(move, &walk)) != NO_INDEX;) {
        move->plan->windows[node] = WINDOW_CLOSED;
        speed += move->outlook->nodes[node].speed * move->outlook->pool.hosts[node].node->cores;
    }
    return speed;
}

// Opens nodes of one group, as many as make up `speed` or else a random number. Those that are on come first.
static void open_some(Move *move, Window window, double speed)
{
    const Outlook *outlook = move->outlook;
    uint32_t closed = pick_group(move, true), left = speed > 0 ? closed : closed ? some(move, closed) : 0;
    bool by_speed = speed > 0;
    for (int any_state = 0; any_state < 2; any_state++) {
        for (uint32_t position = move->first; position < move->end && left && (!by_speed || speed > 0);
             position++) {
            uint32_t node = outlook->pool.order[position];
            const Host *host = &outlook->pool.hosts[node];
            bool up = host->state == NODE_ON || host->state == NODE_BOOTING;
            if (!is_closed(move, node) || !outlook->nodes[node].usable || !(up || any_state))
                continue;
            move->plan->windows[node] = window;
            speed -= outlook->nodes[node].speed * host->node->cores;
            left--;
        }
    }
}

static void sleep_until(const Outlook *outlook, Plan *plan, uint32_t node, double from_s)
{
    const Host *host = &outlook->pool.hosts[node];
    Window *window = &plan->windows[node];
    bool up = host->state == NODE_ON || host->state == NODE_BOOTING;
    double gap_s = from_s - outlook->nodes[node].ready_s;
    if (isinf(from_s))
        *window = WINDOW_CLOSED;
    else if (gap_s <= 0 || (up && (!host->may_sleep ||
                                   gap_s < cycle_break_even_s(host->node, outlook->nodes[node].boot_s))))
        window->from_s = 0;
    else
        window->from_s = from_s;
}

// Uses are kept as floats, so a wake is set just before one.
static double first_use_s(const Outlook *outlook, const Appraisal *used, uint32_t node, double share)
{
    return use_quantile(outlook, used->first_use_s, node, share) * (1 - 2e-7);
}

void move_sleep_until_used(const Outlook *outlook, Plan *plan, const Appraisal *used, double share)
{
    for (uint32_t node = 0; node < plan->node_count; node++)
        if (!window_is_closed(plan->windows[node], outlook->now_s) && !outlook->pool.hosts[node].used.cores)
            sleep_until(outlook, plan, node, first_use_s(outlook, used, node, share));
}

void move_reopen(const Outlook *outlook, Plan *plan, bool only_on)
{
    if (!only_on)
        plan->manner = MANNER_HASTY;
    for (uint32_t node = 0; node < plan->node_count; node++)
        if (!only_on || outlook->pool.hosts[node].state == NODE_ON)
            plan->windows[node] = WINDOW_OPEN;
}

void move_defer(const Outlook *outlook, Plan *plan)
{
    uint32_t group = outlook->pool.hosts[outlook->thrifty_order[0]].group;
    double ready = 0, seconds = 0;
    for (const Job *job = outlook->jobs; job < outlook->jobs + outlook->job_count; job++)
        if (!job->is_join && job->unmet == 0) {
            ready++;
            seconds += job->demand.work * job->demand.paces[group];
        }
    for (uint32_t node = 0; node < plan->node_count; node++) {
        Window *window = &plan->windows[node];
        if (outlook->pool.hosts[node].group == group || window->from_s > outlook->now_s ||
            window_is_closed(*window, outlook->now_s))
            continue;
        double wait_s = 1.2 * seconds / most(ready, 1) + outlook->nodes[node].boot_s;
        *window = (Window){outlook->now_s + wait_s, window->until_s + wait_s};
    }
}

void move_do_without(const Outlook *outlook, Plan *plan)
{
    const Host *hosts = outlook->pool.hosts;
    for (uint32_t node = 0; node < plan->node_count; node++)
        if (hosts[node].group != hosts[outlook->thrifty_order[0]].group && hosts[node].state == NODE_OFF &&
            !window_is_closed(plan->windows[node], outlook->now_s))
            plan->windows[node] = WINDOW_CLOSED;
}

static void shift_wakes(Move *move)
{
    const Outlook *outlook = move->outlook;
    Walk walk = walk_open(move);
    double shift_s = some_seconds(move) * (chance(move, 0.5) ? 1 : -1),
           share = square(random_unit(move->random));
    double common_s = chance(move, 0.25) ? outlook->now_s + random_unit(move->random) * move->left_s : NAN;
    bool by_use = chance(move, 0.35);
    for (uint32_t node; (node = walk_next(move, &walk)) != NO_INDEX;) {
        double from_s = most(move->plan->windows[node].from_s, outlook->nodes[node].ready_s) + shift_s;
        sleep_until(outlook, move->plan, node,
                    !isnan(common_s) ? common_s
                    : by_use         ? first_use_s(outlook, move->best, node, share)
                                     : from_s);
    }
}

static void shift_releases(Move *move)
{
    const Outlook *outlook = move->outlook;
    Walk walk = walk_open(move);
    double shift_s = some_seconds(move), way = random_unit(move->random);
    for (uint32_t node; (node = walk_next(move, &walk)) != NO_INDEX;) {
        Window *window = &move->plan->windows[node];
        double last_s = least(use_quantile(outlook, move->best->last_end_s, node, 0.5), window->until_s);
        if (way < 0.55 || isinf(window->until_s))
            window->until_s =
                way < 0.1 ? most(outlook->pool.hosts[node].busy_until_s, last_s - move->left_s * way * 10)
                          : last_s - shift_s;
        else
            window->until_s = way < 0.85 ? window->until_s + shift_s : INFINITY;
    }
}

static void change_manner(Move *move)
{
    static const double limits[] = {1.001, 1.1, 1.3, 1.7, 2.3, 3, 4.5, INFINITY, INFINITY};
    Manner *manner = &move->plan->manner;
    if ((move->outlook->shape.largest.gpus > 0 || manner->spares_gpus) && chance(move, 0.4)) {
        manner->spares_gpus = !manner->spares_gpus;
        return;
    }
    double way = move->outlook->group_count > 1 ? random_unit(move->random) : 1;
    if (way < 0.45)
        manner->patience = chance(move, 0.5)
                               ? 1.1 * random_unit(move->random)
                               : clamp(manner->patience + 0.1 * random_normal(move->random), 0, 1.5);
    if (way > 0.35 && way < 0.7)
        manner->rush_limit = limits[random_below(move->random, COUNT_OF(limits))];
    if (way >= 0.7 && way < 0.85)
        manner->slow_limit = limits[random_below(move->random, COUNT_OF(limits))];
    if (way >= 0.85)
        manner->idle_weight = 1 - manner->idle_weight;
}

static bool change_setting(Move *move)
{
    const Outlook *outlook = move->outlook;
    if (pick_group(move, false) == 0)
        return false;
    const Host *host = &outlook->pool.hosts[outlook->pool.order[move->first]];
    GroupSetting *setting = &move->plan->settings[host->group];
    bool tunes = outlook->traits.can_set_step && host->node->step_count > 1,
         crowds = host->node->full_slowdown > 1;
    if (tunes && (!crowds || chance(move, 0.5)))
        setting->step = chance(move, 0.5) ? random_below(move->random, host->node->step_count)
                                          : (uint32_t)clamp(setting->step + (chance(move, 0.5) ? 1.0 : -1.0),
                                                            0, host->node->step_count - 1);
    else if (crowds)
        setting->core_limit = host->node->cores - random_below(move->random, host->node->cores * 3 / 4 + 1);
    setting->core_limit = (uint32_t)most(setting->core_limit, 1);
    return tunes || crowds;
}

bool move_at_random(const Outlook *outlook, Plan *plan, const Appraisal *best, Random *random)
{
    double end_s = verdict_median(outlook, best->verdicts).end_s;
    Move move = {outlook, plan, best, random, 0, 0, isfinite(end_s) ? end_s - outlook->now_s : 1};
    if (chance(&move, 0.25) && change_setting(&move) && chance(&move, 0.6))
        return false;
    if (!outlook->staged && chance(&move, 0.15)) {
        plan->stagger =
            chance(&move, 0.1) ? (Stagger){0} : (Stagger){2 * some_seconds(&move), random_next(random)};
        if (chance(&move, 0.5))
            return false;
    }
    double way = random_unit(random) * (outlook->staged ? 0.65 : 1);
    if (way < 0.17) {
        close_some(&move);
    } else if (way < 0.29) {
        open_some(&move, WINDOW_OPEN, 0);
        return chance(&move, 0.4);
    } else if (way < 0.34) {
        double from_s = outlook->now_s + random_unit(random) * move.left_s;
        open_some(&move,
                  chance(&move, 0.5) || outlook->staged ? (Window){from_s, INFINITY} : (Window){0, from_s},
                  0);
    } else if (way < 0.42 && outlook->group_count > 1) {
        double speed = close_some(&move) * (0.3 + random_unit(random));
        open_some(&move, WINDOW_OPEN, chance(&move, 0.7) ? speed : 0);
        return chance(&move, 0.3);
    } else if (way < 0.48) {
        move_sleep_until_used(outlook, plan, best, square(random_unit(random)));
    } else if (way < 0.65) {
        shift_wakes(&move);
    } else if (way < 0.85 || (outlook->group_count == 1 && way < 0.97)) {
        shift_releases(&move);
        if (chance(&move, 0.25))
            shift_releases(&move);
    } else {
        change_manner(&move);
    }
    return false;
}

void move_seed(const Outlook *outlook, Plan *plan, SeedOrder order, uint32_t count)
{
    Heap nodes = {0};
    for (uint32_t i = 0; i < plan->node_count; i++) {
        const Readiness *node = &outlook->nodes[outlook->thrifty_order[i]];
        heap_push(&nodes, order == SEED_FASTEST && node->usable ? -(int64_t)(node->speed * 1e3) - 1 : 0, i);
    }
    for (uint32_t i = 0; i < plan->node_count; i++)
        plan->windows[outlook->thrifty_order[heap_pop(&nodes).value]] =
            i < count ? WINDOW_OPEN : WINDOW_CLOSED;
    vec_free(&nodes);
}
