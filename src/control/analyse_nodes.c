#include "control/analyse.h"
#include "control/decide.h"
#include "control/numbers.h"

#define OVERDRAW 1.25     // measured over modelled power
#define STRAGGLING 1.6    // a node's recent tasks, over their believed times and its peers'
#define OVERDUE 2.5       // one running task, over its believed time
#define SILENT_GAPS 4     // readings missed in a row
#define FAILURES_IN_ROW 3 // on one node, with no success between them

static uint32_t report_node(Knowledge *knowledge, FindingKind kind, uint32_t node, double seen,
                            double expected)
{
    if (reacts_to(knowledge, kind))
        knowledge->news |= NEWS_NODES;
    return report_finding(knowledge, kind, NO_TASK, node, seen, expected);
}

static void check_presence(Knowledge *knowledge, uint32_t node, const Host *host, NodeRecord *record)
{
    bool absent = host->state == NODE_ABSENT;
    if (absent && !record->lost)
        report_node(knowledge, FOUND_NODE_LOST, node, 0, 0);
    else if ((!absent && record->lost) || (record->late && host->state == NODE_ON))
        report_node(knowledge, FOUND_NODE_JOINED, node, 0, 0);
    if (record->lost && !absent && !reacts_to(knowledge, FOUND_NODE_JOINED))
        record->avoided = true;
    record->lost = absent;
    record->late = record->late && host->state == NODE_BOOTING;
    if (host->other_cores && !record->shared)
        report_node(knowledge, FOUND_NODE_SHARED, node, host->other_cores, host->node->cores);
    else if (!host->other_cores && record->shared)
        knowledge->news |= NEWS_NODES;
    record->shared = host->other_cores > 0;
    if (!reacts_to(knowledge, FOUND_NODE_SHARED))
        knowledge->pool.hosts[node].other_cores = 0;
}

static void check_draw(Knowledge *knowledge, uint32_t node, Host *host, NodeRecord *record)
{
    double model_watts = host->watts / host->draw;
    if (record->measured_draw > OVERDRAW && !record->overdraws)
        report_node(knowledge, FOUND_NODE_OVERDRAWS, node, record->measured_draw * model_watts, model_watts);
    record->overdraws = record->measured_draw > (record->overdraws ? 1.1 : OVERDRAW);
    // A task that is slow to start makes its node read low, which a cap must not count on.
    double least_draw = isfinite(knowledge->pool.cap_watts) ? 1 : 0.1;
    if (reacts_to(knowledge, FOUND_NODE_OVERDRAWS) && !record->silent &&
        fabs(record->measured_draw / host->draw - 1) > 0.02)
        host->draw = clamp(record->measured_draw, least_draw, 10);
}

static void check_lateness(Knowledge *knowledge, uint32_t node, Host *host, NodeRecord *record)
{
    // Slow tasks are their own doing, unless there are several and the other nodes' are not slow.
    Lateness own = record->lateness,
             peers = {knowledge->lateness.sum - own.sum, knowledge->lateness.count - own.count};
    if (own.count < 2 || peers.count < 0.5)
        return;
    double lag = exp(own.sum / (own.count + 0.7) - most(peers.sum / peers.count, 0));
    bool straggles = lag > (record->straggles ? 1.2 : STRAGGLING);
    if (straggles && !record->straggles)
        report_node(knowledge, FOUND_NODE_SLOW, node, lag, 1);
    record->straggles = straggles;
    if (reacts_to(knowledge, FOUND_STRAGGLER) && reacts_to(knowledge, FOUND_NODE_SLOW))
        host->lag = straggles ? lag : 1;
}

static void check_failures(Knowledge *knowledge, uint32_t node, const NodeRecord *record)
{
    if (record->failures_in_a_row < FAILURES_IN_ROW || record->avoided)
        return;
    // If tasks fail everywhere, the fault is theirs.
    for (uint32_t other = 0; other < knowledge->pool.count; other++) {
        const NodeRecord *peer = &knowledge->nodes[other];
        if (other != node && !peer->lost && !peer->avoided && peer->failures_in_a_row == 0) {
            knowledge->nodes[node].avoided = true;
            decide_avoid(knowledge, node, (Why){REASON_UNRELIABLE, record->failures_in_a_row, NO_INDEX});
            knowledge->news |= NEWS_NODES;
            return;
        }
    }
}

static void check_node(Knowledge *knowledge, uint32_t node)
{
    Host *host = &knowledge->pool.hosts[node];
    NodeRecord *record = &knowledge->nodes[node];
    knowledge_settle(knowledge, node);
    check_presence(knowledge, node, host, record);
    check_draw(knowledge, node, host, record);
    check_lateness(knowledge, node, host, record);
    check_failures(knowledge, node, record);
    pool_refresh(&knowledge->pool, host);
}

// When a node that was told to wake counts as late.
static int64_t wake_limit_us(const NodeRecord *record)
{
    return record->changed_us + us_from_seconds(1.2 * record->boot_s + 5);
}

// Finds what no observation announces: a boot or a reading that does not come.
static void review_node(Knowledge *knowledge, uint32_t node)
{
    Host *host = &knowledge->pool.hosts[node];
    NodeRecord *record = &knowledge->nodes[node];
    if (host->state == NODE_BOOTING && !record->late && knowledge->now_us >= wake_limit_us(record)) {
        record->late = true;
        report_node(knowledge, FOUND_NODE_LATE, node, us_to_seconds(knowledge->now_us - record->changed_us),
                    record->boot_s);
    }
    int64_t quiet_us = knowledge->now_us - record->sampled_us;
    if (record->sampled_us >= 0 && record->sample_gap_us > 0 && !record->silent && host->state == NODE_ON &&
        quiet_us > SILENT_GAPS * record->sample_gap_us) {
        record->silent = true;
        report_node(knowledge, FOUND_METER_SILENT, node, us_to_seconds(quiet_us),
                    us_to_seconds(record->sample_gap_us));
        // Under a cap, a node that cannot be seen is assumed to draw as much as one that has just been caught
        // at it.
        if (reacts_to(knowledge, FOUND_METER_SILENT) && isfinite(knowledge->pool.cap_watts)) {
            knowledge_settle(knowledge, node);
            host->draw = most(host->draw, OVERDRAW);
            pool_refresh(&knowledge->pool, host);
        }
    }
}

static void review_attempt(Knowledge *knowledge, Attempt *attempt)
{
    if (attempt->overdue || attempt->node == NO_INDEX)
        return;
    uint32_t kind = kind_of(knowledge, attempt->ref);
    const KindModel *model = &knowledge->runtimes.kinds.items[kind];
    const Host *host = &knowledge->pool.hosts[attempt->node];
    double believed = believed_seconds(knowledge, attempt);
    double seconds = attempt_seconds(knowledge, attempt),
           doubt = hypot(model->spread, model->spread_of_level);
    if (!knowledge->runtimes.groups.items[host->group].compared ||
        seconds < 5 + believed * host->lag * most(OVERDUE, exp(4 * doubt)))
        return;
    attempt->overdue = true;
    report_finding(knowledge, FOUND_STRAGGLER, attempt->ref, attempt->node, seconds, believed);
    knowledge_note_lateness(knowledge, attempt, seconds);
    if (reacts_to(knowledge, FOUND_STRAGGLER))
        knowledge->news |= NEWS_SURPRISE;
}

static void review_refusal(Knowledge *knowledge, uint32_t node)
{
    NodeRecord *record = &knowledge->nodes[node];
    if (record->retry_us > knowledge->now_us) {
        if (!knowledge->next_retry_us || record->retry_us < knowledge->next_retry_us)
            knowledge->next_retry_us = record->retry_us;
    } else if (record->retry_us) {
        record->retry_us = 0;
        knowledge->pool.hosts[node].may_sleep = true;
        vec_push(&knowledge->touched_nodes, node);
        knowledge->news |= NEWS_NODES;
    }
}

// Reviews come at a pace that keeps their cost in proportion to the run.
static void review(Knowledge *knowledge)
{
    bool timed = knowledge->order == ORDER_LONGEST_PATH;
    for (size_t i = 0; timed && i < knowledge->attempts.count; i++)
        review_attempt(knowledge, &knowledge->attempts.items[i]);
    knowledge->next_retry_us = 0;
    for (uint32_t node = 0; node < knowledge->pool.count; node++) {
        review_node(knowledge, node);
        review_refusal(knowledge, node);
        if (timed)
            check_node(knowledge, node);
    }
    int64_t began_us =
        knowledge->flows_left ? knowledge->flows.items[knowledge->oldest].arrived_us : knowledge->now_us;
    knowledge->next_review_us =
        knowledge->now_us + us_from_seconds(clamp(us_to_seconds(knowledge->now_us - began_us) / 100, 2, 1e9));
}

void analyse_nodes(Knowledge *knowledge)
{
    for (size_t i = 0; i < knowledge->touched_nodes.count; i++)
        check_node(knowledge, knowledge->touched_nodes.items[i]);
    if (knowledge->now_us >= knowledge->next_review_us ||
        (knowledge->next_retry_us && knowledge->now_us >= knowledge->next_retry_us))
        review(knowledge);
}

void analyse_await_boots(Knowledge *knowledge)
{
    const Decisions *decisions = &knowledge->decisions;
    for (size_t i = 0; i < decisions->actions.count; i++)
        if (decisions->actions.items[i].kind == ACTION_SWITCH_ON)
            heap_push(&knowledge->boot_limits,
                      wake_limit_us(&knowledge->nodes[decisions->actions.items[i].node]),
                      decisions->actions.items[i].node);
    if (knowledge->next_retry_us)
        call_again_at(knowledge, knowledge->next_retry_us);
    Heap *limits = &knowledge->boot_limits;
    while (limits->count && (limits->items[0].key <= knowledge->now_us ||
                             knowledge->pool.hosts[limits->items[0].value].state != NODE_BOOTING))
        heap_pop(limits);
    if (limits->count) {
        call_again_at(knowledge, limits->items[0].key);
        if (limits->items[0].key < knowledge->next_review_us)
            knowledge->next_review_us = limits->items[0].key;
    }
}
