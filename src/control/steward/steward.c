#include "base/containers/heap.h"
#include "base/containers/names.h"
#include "control/numbers.h"
#include "control/plan/uptime.h"
#include "control/steward/state.h"

Berth berth_empty(const Node *node, NodeState state)
{
    return (Berth){(uint8_t)state, false,      false,
                   node->cores,    node->gpus, node->memory_mib ? node->memory_mib : UINT32_MAX};
}

Steward *steward_create(const Cluster *cluster, const Serving *serving, double idle_timeout_s)
{
    Steward *steward = NEW(Steward, 1);
    *steward = (Steward){.cluster = cluster,
                         .serving = *serving,
                         .idle_timeout_s = idle_timeout_s,
                         .wards = NEW(Ward, cluster->node_count),
                         .thrifty = NEW(uint32_t, cluster->node_count),
                         .last_s = NAN};
    Heap order = {0};
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        const Node *node = &cluster->nodes[i];
        steward->wards[i] = (Ward){.idle_from_s = NAN,
                                   .on_from_s = NAN,
                                   .last_on_s = -INFINITY,
                                   .cycle_s = cycle_break_even_s(node, node->boot_s)};
        steward->pool_cores += node->cores;
        heap_push(&order, isnan(idle_timeout_s) ? llround(1e6 * node_work_joules(node, node->cores)) : 0, i);
    }
    for (uint32_t i = 0; order.count; i++)
        steward->thrifty[i] = (uint32_t)heap_pop(&order).value;
    vec_free(&order);
    return steward;
}

void steward_destroy(Steward *steward)
{
    if (!steward)
        return;
    free(steward->wards);
    free(steward->thrifty);
    vec_free(&steward->vigils);
    vec_free(&steward->last_vigils);
    vec_free(&steward->credits);
    vec_free(&steward->decisions.actions);
    free(steward);
}

void steward_inherit(Steward *steward, const Steward *earlier)
{
    Names names = {0};
    for (uint32_t i = 0; i < earlier->cluster->node_count; i++)
        names_intern(&names, earlier->cluster->nodes[i].name);
    for (uint32_t i = 0; i < steward->cluster->node_count; i++) {
        uint32_t same = names_find(&names, steward->cluster->nodes[i].name);
        double cycle_s = steward->wards[i].cycle_s;
        if (same != NO_INDEX)
            steward->wards[i] = earlier->wards[same];
        steward->wards[i].cycle_s = cycle_s;
    }
    for (size_t i = 0; i < earlier->credits.count; i++)
        vec_push(&steward->credits, earlier->credits.items[i]);
    names_free(&names);
}

// Jobs cannot be kept off a node that is on, so it counts against the cap as full.
static double watts_of_waking(const Steward *steward, uint32_t node)
{
    return node_peak_watts(&steward->cluster->nodes[node]) - steward->cluster->nodes[node].off_watts;
}

// `sign` is 1 or -1.
static void count_node(Steward *steward, uint32_t node, NodeState state, int sign)
{
    steward->peak_watts += state == NODE_OFF ? 0 : sign * watts_of_waking(steward, node);
    steward->halting_watts += state == NODE_HALTING ? sign * watts_of_waking(steward, node) : 0;
    steward->booting += (uint32_t)sign * (state == NODE_BOOTING);
    steward->awake += (uint32_t)sign * (state == NODE_BOOTING || state == NODE_ON);
}

static void ask(Steward *steward, uint32_t node, bool on, Reason reason, double value)
{
    Berth *room = &steward->wards[node].room;
    count_node(steward, node, room->state, -1);
    *room = berth_empty(&steward->cluster->nodes[node], on ? NODE_BOOTING : NODE_HALTING);
    count_node(steward, node, room->state, 1);
    vec_push(&steward->decisions.actions, (Action){.kind = on ? ACTION_SWITCH_ON : ACTION_SWITCH_OFF,
                                                   .reason = (uint16_t)reason,
                                                   .finding = NO_INDEX,
                                                   .workflow = NO_INDEX,
                                                   .task = NO_INDEX,
                                                   .node = node,
                                                   .value = value});
}

static double watts_with(const Steward *steward, uint32_t node)
{
    return steward->peak_watts +
           (steward->wards[node].room.state == NODE_OFF ? watts_of_waking(steward, node) : 0);
}

bool steward_has_room_for(const Steward *steward, uint32_t node)
{
    return !(watts_with(steward, node) > steward->serving.power_cap_w);
}

// A hint must leave the cap room for any node of another type, which somebody's job may need.
static bool crowds_out_others(const Steward *steward, uint32_t node)
{
    double room_w = steward->serving.power_cap_w - watts_with(steward, node);
    for (uint32_t i = 0; !isnan(room_w) && steward->awake && i < steward->cluster->node_count; i++)
        if (steward->wards[i].room.state == NODE_OFF && watts_of_waking(steward, i) > room_w &&
            steward->cluster->nodes[i].type != steward->cluster->nodes[node].type)
            return true;
    return false;
}

// Once jobs are held up by the cap, its room is for them alone. So is the last boot that the switches allow.
bool steward_wake(Steward *steward, uint32_t node, Reason reason, double value)
{
    uint32_t most_boots = steward->serving.boots_at_once;
    if (!steward_has_room_for(steward, node)) {
        steward->is_capped |= reason == REASON_JOBS_WAIT;
        return false;
    }
    if (reason != REASON_JOBS_WAIT &&
        (steward->is_capped || (most_boots && steward->booting && steward->booting + 1 >= most_boots) ||
         (reason == REASON_HINT && crowds_out_others(steward, node))))
        return false;
    ask(steward, node, true, reason, value);
    steward->wards[node].was_hinted = reason == REASON_HINT;
    steward->wards[node].is_on_trial = reason == REASON_JOBS_STUCK;
    return true;
}

bool steward_is_capped(const Steward *steward)
{
    return steward->is_capped;
}

void steward_call_at(Steward *steward, double time_s)
{
    int64_t time_us = us_from_seconds(time_s + 1e-6);
    if (time_us < steward->decisions.next_step_us)
        steward->decisions.next_step_us = time_us;
}

bool steward_is_due(Steward *steward, uint32_t node, double from_s)
{
    const Ward *ward = &steward->wards[node];
    double lead_s = steward->cluster->nodes[node].boot_s + steward->serving.interval_s;
    lead_s = ward_is_awake(ward) ? most(ward->cycle_s, lead_s) : lead_s;
    if (from_s - lead_s > steward->now_s)
        steward_call_at(steward, from_s - lead_s);
    return from_s - lead_s <= steward->now_s;
}

static void take_stock(Steward *steward, const Berth *berths)
{
    steward->peak_watts = steward->halting_watts = 0;
    steward->booting = steward->awake = 0;
    steward->is_capped = false;
    for (uint32_t i = 0; i < steward->cluster->node_count; i++) {
        const Node *node = &steward->cluster->nodes[i];
        Ward *ward = &steward->wards[i];
        bool is_on = berths[i].state == NODE_ON;
        ward->room = is_on ? berths[i] : berth_empty(node, berths[i].state);
        steward->peak_watts += node->off_watts;
        count_node(steward, i, berths[i].state, 1);
        if ((!node->may_switch || berths[i].is_kept) && !is_on)
            ward->room.state = NODE_ABSENT;
        ward->claim = is_on && berths[i].is_in_use ? CLAIM_JOBS : CLAIM_NONE;
        ward->on_from_s = !is_on ? NAN : isnan(ward->on_from_s) ? steward->now_s : ward->on_from_s;
        ward->last_on_s = is_on ? steward->now_s : ward->last_on_s;
        ward->is_on_trial &=
            ward_is_awake(ward) && !(ward->on_from_s + steward->serving.stuck_s < steward->now_s);
        ward_claim(ward, ward->is_on_trial ? CLAIM_SOON : CLAIM_NONE);
    }
}

static void keep_warm(Steward *steward)
{
    uint32_t left = steward->serving.warm_nodes;
    for (int asleep = 0; asleep < 2; asleep++)
        for (uint32_t i = 0; left && i < steward->cluster->node_count; i++) {
            uint32_t node = steward->thrifty[i];
            Ward *ward = &steward->wards[node];
            // One that is awake for a forecast is as ready as any.
            if (ward->claim == CLAIM_JOBS ||
                !(asleep ? ward->room.state == NODE_OFF &&
                               steward_wake(steward, node, REASON_WARM, steward->serving.warm_nodes)
                         : ward_is_awake(ward)))
                continue;
            ward_claim(ward, CLAIM_WARM);
            left--;
        }
}

static double patience_s(const Steward *steward, const Ward *ward)
{
    if (!isnan(steward->idle_timeout_s))
        return steward->idle_timeout_s;
    if (ward->was_hinted && !gaps_are_telling(&ward->gaps))
        return 0;
    return gaps_patience_s(&ward->gaps, ward->cycle_s);
}

// Gaps between jobs that a hint foretold say nothing about those that come unannounced.
static void note_gap(const Steward *steward, Ward *ward)
{
    if (ward->claim >= CLAIM_HINT) {
        if (ward->claim == CLAIM_JOBS && !isnan(ward->idle_from_s))
            gaps_add(&ward->gaps, steward->now_s - ward->idle_from_s);
        ward->idle_from_s = NAN;
    } else if (isnan(ward->idle_from_s) && ward->room.state == NODE_ON) {
        ward->idle_from_s = steward->now_s;
    }
}

static void consider_sleep(Steward *steward, uint32_t node)
{
    Ward *ward = &steward->wards[node];
    if (!steward->cluster->nodes[node].may_switch || ward->room.state != NODE_ON ||
        ward->claim == CLAIM_JOBS || ward->room.is_kept)
        return;
    double cap_w = steward->serving.power_cap_w, until_s = ward->idle_from_s + patience_s(steward, ward);
    if (steward->is_capped || steward->peak_watts - steward->halting_watts > cap_w)
        ask(steward, node, false, REASON_POWER_CAP, cap_w);
    else if (ward->claim == CLAIM_NONE && until_s <= steward->now_s)
        ask(steward, node, false, ward->was_hinted ? REASON_HINT_OVER : REASON_GAP_REPAYS,
            steward->now_s - ward->idle_from_s);
    else if (ward->claim == CLAIM_NONE)
        steward_call_at(steward, until_s);
}

const Decisions *steward_step(Steward *steward, double now_s, const Berth *berths, const Queue *queue)
{
    steward->decisions.actions.count = 0;
    steward->decisions.next_step_us = NEVER_US;
    steward->now_s = now_s;
    take_stock(steward, berths);
    steward_meet_wants(steward, queue);
    steward_meet_hints(steward, queue);
    keep_warm(steward);
    for (uint32_t i = steward->cluster->node_count; i-- > 0;) {
        Ward *ward = &steward->wards[steward->thrifty[i]];
        ward->was_hinted &= ward_is_awake(ward);
        note_gap(steward, ward);
        if (!queue->is_partial)
            consider_sleep(steward, steward->thrifty[i]);
    }
    steward->last_s = now_s;
    return &steward->decisions;
}
