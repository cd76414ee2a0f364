// What nodes do when they are switched, retuned, read or struck by a fault.
#include "engine/sim/world.h"

#define METER_INTERVAL_S 10

static Observation about_node(ObservationKind kind, uint32_t node, uint32_t code)
{
    return (Observation){.kind = (uint16_t)kind,
                         .code = (uint16_t)code,
                         .workflow = NO_INDEX,
                         .task = NO_INDEX,
                         .node = node,
                         .sample = {NAN, NAN, NAN, NAN}};
}

// `seconds` is INFINITY for a state that does not end by itself.
static void enter_state(World *world, uint32_t node, NodeState state, double seconds)
{
    Host *host = &world->hosts[node];
    world->booting_nodes -= host->state == NODE_BOOTING;
    world->booting_nodes += state == NODE_BOOTING;
    host->state = state;
    host->draining = false;
    host->state_from_us = world->now_us;
    host->state_until_us = us_from_seconds(us_to_seconds(world->now_us) + seconds);
    world_plan(world, host->state_until_us, EVENT_SWITCHED, node);
    world_close_span(world, &host->state_span);
    if (state != NODE_ON && state != NODE_OFF)
        host->state_span =
            world_open_span(world, (Span){.kind = SPAN_STATE, .code = (uint16_t)state, .node = node});
    world_observe(world, about_node(OBSERVED_NODE_STATE, node, state));
}

void host_review(World *world, uint32_t node)
{
    const Host *host = &world->hosts[node];
    batch_fill(world, node);
    if (host->draining && host->running.count == 0 && host->promised.cores == 0 && host->other_cores == 0)
        enter_state(world, node, NODE_HALTING, world->cluster.nodes[node].shutdown_s);
}

static int refuse_switch(const World *world, uint32_t node, const char *direction, Error *error)
{
    const Node *told = &world->setup.told->nodes[node];
    return error_set(error, ERROR_FAILED, "switch %s %s, which is %s", told->name, direction,
                     told->may_switch ? node_state_name(world->hosts[node].state) : "never to be switched");
}

int host_switch_off(World *world, uint32_t node, Error *error)
{
    Host *host = &world->hosts[node];
    const Node *told = &world->setup.told->nodes[node];
    bool overdue =
        host->state == NODE_BOOTING && world->now_us - host->state_from_us >= us_from_seconds(told->boot_s);
    if (!told->may_switch || (host->state != NODE_ON && !overdue))
        return refuse_switch(world, node, "off", error);
    if (overdue) {
        batch_lose_queue(world, node);
        enter_state(world, node, NODE_HALTING, world->cluster.nodes[node].shutdown_s);
    } else {
        host->draining = true;
        host_review(world, node);
    }
    return 0;
}

int host_switch_on(World *world, uint32_t node, Error *error)
{
    Host *host = &world->hosts[node];
    if (host->draining) {
        host->draining = false;
        host_review(world, node);
    } else if (host->state == NODE_OFF) {
        enter_state(world, node, NODE_BOOTING, world->cluster.nodes[node].boot_s + host->late_s);
    } else {
        return refuse_switch(world, node, "on", error);
    }
    return 0;
}

void host_finish_switch(World *world, uint32_t node)
{
    enter_state(world, node, world->hosts[node].state == NODE_BOOTING ? NODE_ON : NODE_OFF, INFINITY);
    host_review(world, node);
}

int host_set_step(World *world, uint32_t node, uint32_t step, Error *error)
{
    const Node *told = &world->setup.told->nodes[node];
    Host *host = &world->hosts[node];
    if (step > 0 && step >= told->step_count)
        return error_set(error, ERROR_FAILED, "set %s to frequency step %u, which it lacks", told->name,
                         step);
    // A true node that lacks the step stays as it is.
    if (step == 0 || step < world->cluster.nodes[node].step_count)
        host->step = step;
    world_close_span(world, &host->step_span);
    if (host->step > 0)
        host->step_span =
            world_open_span(world, (Span){.kind = SPAN_STEP, .code = (uint16_t)host->step, .node = node});
    world_observe(world, about_node(OBSERVED_NODE_STEP, node, host->step));
    attempts_retime(world, node);
    return 0;
}

static NodeSample take_sample(const World *world, uint32_t node)
{
    const Host *host = &world->hosts[node];
    uint32_t cores = world->cluster.nodes[node].cores;
    return (NodeSample){NAN, host->other_cores < cores ? host->other_cores : cores, NAN, NAN};
}

static void change_presence(World *world, uint32_t node, bool leaves)
{
    Host *host = &world->hosts[node];
    if (leaves && host->absences++ == 0) {
        while (host->running.count > 0)
            attempt_end(world, host->running.items[0], OUTCOME_LOST);
        batch_lose_queue(world, node);
        enter_state(world, node, NODE_ABSENT, INFINITY);
    } else if (!leaves && --host->absences == 0) {
        enter_state(world, node, NODE_ON, INFINITY);
    }
}

static void scale_draw(World *world, uint32_t index)
{
    const Node *stated = &world->stated[index];
    Node *node = &world->cluster.nodes[index];
    double factor = 1 + world->hosts[index].overdraw;
    CurvePoint *curve = ARENA_NEW(&world->arena, CurvePoint, stated->curve_count);
    FrequencyStep *steps = ARENA_NEW(&world->arena, FrequencyStep, stated->step_count);
    for (uint32_t i = 0; i < stated->curve_count; i++)
        curve[i] = (CurvePoint){stated->curve[i].load, stated->curve[i].watts * factor};
    for (uint32_t i = 0; i < stated->step_count; i++) {
        steps[i] = stated->steps[i];
        steps[i].busy_watts *= factor;
    }
    ledger_settle(world->ledger, index, world->now_us);
    node->curve = curve;
    node->steps = steps;
    node->idle_watts = stated->idle_watts * factor;
    node->busy_watts = stated->busy_watts * factor;
    node->gpu_watts = stated->gpu_watts * factor;
    world_update_watts(world, index);
}

static void change_other_load(World *world, uint32_t node, uint32_t cores)
{
    world->hosts[node].other_cores = cores;
    Observation observation = about_node(OBSERVED_NODE_SAMPLE, node, 0);
    observation.sample = take_sample(world, node);
    world_observe(world, observation);
    attempts_retime(world, node);
}

void host_apply_fault(World *world, const Fault *fault, bool begins)
{
    Host *host = &world->hosts[fault->node];
    double change = begins ? fault->amount : -fault->amount;
    switch (fault->kind) {
    case FAULT_NODE_DIES:
    case FAULT_NODE_JOINS:
        change_presence(world, fault->node, begins);
        break;
    case FAULT_NEVER_WAKES:
        host->late_s = INFINITY;
        break;
    case FAULT_WAKES_LATE:
        host->late_s += change;
        break;
    case FAULT_OVERDRAWS:
        host->overdraw += change;
        scale_draw(world, fault->node);
        break;
    case FAULT_OTHER_LOAD:
        change_other_load(world, fault->node, (uint32_t)(host->other_cores + change));
        break;
    default:
        host->silences = begins ? host->silences + 1 : host->silences - 1;
    }
    host_review(world, fault->node);
}

// Readings go to the controller alone: the ledger here is the truth that they are taken from.
void hosts_read_meters(World *world)
{
    ledger_settle(world->ledger, NO_INDEX, world->now_us);
    for (uint32_t node = 0; node < world->cluster.node_count; node++) {
        Host *host = &world->hosts[node];
        if (!host->has_meter || host->silences > 0)
            continue;
        double joules = ledger_account(world->ledger, node).total_j;
        Observation reading = about_node(OBSERVED_NODE_SAMPLE, node, 0);
        reading.time_us = world->now_us;
        reading.sample = take_sample(world, node);
        reading.sample.watts = (joules - host->metered_j) / us_to_seconds(world->now_us - host->metered_us);
        vec_push(&world->unreported, reading);
        host->metered_j = joules;
        host->metered_us = world->now_us;
    }
    world_plan(world, world->now_us + METER_INTERVAL_S * SECOND_US, EVENT_METERS_READ, 0);
}

void hosts_begin(World *world)
{
    bool all_metered = false;
    for (uint32_t i = 0; i < world->faults.of_nodes.count; i++) {
        const Fault *fault = &world->faults.of_nodes.items[i];
        all_metered |= fault->kind == FAULT_OVERDRAWS || fault->kind == FAULT_METER_SILENT;
        world_plan(world, fault->from_us, EVENT_FAULT_BEGINS, i);
        world_plan(world, fault->until_us, EVENT_FAULT_ENDS, i);
    }
    for (uint32_t node = 0; node < world->cluster.node_count; node++) {
        world->hosts[node] = (Host){.pace = 1,
                                    .state_until_us = NEVER_US,
                                    .state_span = NO_SPAN,
                                    .step_span = NO_SPAN,
                                    .has_meter = all_metered || world->cluster.nodes[node].meter};
        world_update_watts(world, node);
        world->has_meters |= world->hosts[node].has_meter;
    }
    if (world->has_meters)
        world_plan(world, METER_INTERVAL_S * SECOND_US, EVENT_METERS_READ, 0);
}
