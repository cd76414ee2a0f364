#include "control/plan/uptime.h"

#include "control/numbers.h"

// Of a gap that is yet to be planned, the share that will be spent idle because its length is not known in
// time.
#define UNFORESEEN_SHARE 0.15
// Or a node that boots in no time would be due to wake in the instant that it is sent to sleep.
#define SHORTEST_CYCLE_S 1.0

static double halt_joules(const Node *node)
{
    return (node->shutdown_watts - node->off_watts) * node->shutdown_s;
}

static double boot_joules(const Node *node, double boot_s)
{
    return (node->boot_watts - node->off_watts) * boot_s;
}

static double seconds_to_repay(const Node *node, double joules)
{
    return node->idle_watts > node->off_watts ? joules / (node->idle_watts - node->off_watts) : INFINITY;
}

double cycle_break_even_s(const Node *node, double boot_s)
{
    return most(seconds_to_repay(node, halt_joules(node) + boot_joules(node, boot_s)),
                most(node->shutdown_s + boot_s, SHORTEST_CYCLE_S));
}

double halt_break_even_s(const Node *node, double boot_s, bool must_restore)
{
    return seconds_to_repay(node, halt_joules(node) + (must_restore ? node->boot_watts * boot_s : 0));
}

Uptime uptime_begin(const Outlook *outlook, uint32_t node, Window window)
{
    const Readiness *ready = &outlook->nodes[node];
    uint8_t state = outlook->pool.hosts[node].state;
    double opens_s = most(window.from_s, ready->ready_s);
    return (Uptime){.since_s = state == NODE_BOOTING ? ready->ready_s : outlook->now_s,
                    .opens_s = ready->usable && opens_s < window.until_s ? opens_s : INFINITY,
                    .first_use_s = INFINITY,
                    .last_end_s = outlook->now_s,
                    .asleep = state != NODE_ON && state != NODE_BOOTING,
                    .planned = true};
}

// Joules above those of being off throughout, for a gap of which `idle_share` is spent on.
static double gap_joules(const Host *host, double boot_s, double gap_s, double idle_share)
{
    const Node *node = host->node;
    double awake_j = (node->idle_watts - node->off_watts) * gap_s;
    if (!host->may_sleep || gap_s < node->shutdown_s + boot_s)
        return awake_j;
    return least(awake_j, halt_joules(node) + boot_joules(node, boot_s) + idle_share * awake_j);
}

double uptime_wake(Uptime *uptime, const Outlook *outlook, uint32_t node, double now_s)
{
    const Host *host = &outlook->pool.hosts[node];
    const Node *model = host->node;
    double boot_s = outlook->nodes[node].boot_s, joules;
    double opened_s = clamp(uptime->opens_s, uptime->since_s, now_s);
    if (!uptime->planned && uptime->opens_s <= uptime->since_s)
        joules = gap_joules(host, boot_s, now_s - uptime->since_s, UNFORESEEN_SHARE);
    else
        joules = (model->idle_watts - model->off_watts) * (now_s - opened_s) +
                 (uptime->asleep ? boot_joules(model, boot_s)
                                 : gap_joules(host, boot_s, opened_s - uptime->since_s, 0));
    uptime->since_s = now_s;
    uptime->asleep = uptime->planned = false;
    return host->draw * joules;
}

double uptime_rest(Uptime *uptime, const Outlook *outlook, uint32_t node, double now_s)
{
    const Host *host = &outlook->pool.hosts[node];
    double joules = host->draw * (host->node->idle_watts - host->node->off_watts) * (now_s - uptime->since_s);
    // Work that is given to a doubted node now could have waited until it was known whether that is wise.
    if (outlook->nodes[node].doubted)
        joules += host->node->busy_watts * (now_s - uptime->since_s);
    uptime->since_s = uptime->last_end_s = now_s;
    uptime->planned = false;
    return joules;
}

double uptime_end(Uptime *uptime, const Outlook *outlook, uint32_t node, Window window, double end_s)
{
    const Host *host = &outlook->pool.hosts[node];
    const Node *model = host->node;
    double boot_s = outlook->nodes[node].boot_s, joules = 0,
           floor_j = host->draw * model->off_watts * (end_s - outlook->now_s);
    // A boot that has begun cannot be cut short.
    if (host->state == NODE_BOOTING)
        floor_j +=
            host->draw * boot_joules(model, least(outlook->nodes[node].ready_s, end_s) - outlook->now_s);
    double restore_j =
        outlook->traits.must_restore && host->state != NODE_ABSENT ? model->boot_watts * boot_s : 0;
    if (uptime->planned && uptime->opens_s - boot_s < end_s) {
        // It was kept ready in vain. A later plan would see that in time to save part of it.
        double opened_s = most(uptime->opens_s, uptime->since_s);
        double waits_s = 0.6 * most(least(window.until_s, end_s) - opened_s, 0);
        joules = uptime_wake(uptime, outlook, node, least(opened_s + waits_s, most(end_s, uptime->since_s)));
    }
    if (uptime->asleep)
        return floor_j + restore_j;
    double left_s = most(end_s - uptime->since_s, 0),
           awake_j = (model->idle_watts - model->off_watts) * left_s;
    double asleep_j =
        (model->shutdown_watts - model->off_watts) * least(model->shutdown_s, left_s) + restore_j;
    return floor_j + joules + host->draw * (host->may_sleep ? least(awake_j, asleep_j) : awake_j);
}
