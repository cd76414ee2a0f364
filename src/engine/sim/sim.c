// The engine's table of functions, and the clock that moves from one event to the next.
#include "engine/sim/world.h"

// A controller that has asked for this many calls in a row, to no effect, will never end the run.
#define MOST_IDLE_WAITS 100000
// Nor will one that has booted every node, and this many more, without starting a task.
#define MOST_FRUITLESS_BOOTS 1000

static int add_workflow(Engine *engine, const Workflow *workflow, Error *error)
{
    return flows_add((World *)engine, workflow, error);
}

static int act_once(World *world, const Action *action, Error *error)
{
    if (action->kind == ACTION_FINISH && world->setup.forgets_tasks)
        flows_release(world, action->workflow);
    if (action->kind == ACTION_FINISH || action->kind == ACTION_AVOID)
        return 0;
    if (action->node >= world->cluster.node_count && (action->kind != ACTION_RUN || action->node != NO_INDEX))
        return error_set(error, ERROR_FAILED, "use a node that does not exist");
    if (action->kind == ACTION_SWITCH_ON &&
        ++world->fruitless_boots > MOST_FRUITLESS_BOOTS + world->cluster.node_count)
        return error_set(error, ERROR_FAILED, "boot %s yet again, though no task ever starts",
                         world->cluster.nodes[action->node].name);
    switch (action->kind) {
    case ACTION_RUN:
        return batch_submit(world, action, error);
    case ACTION_SWITCH_OFF:
        return host_switch_off(world, action->node, error);
    case ACTION_SWITCH_ON:
        return host_switch_on(world, action->node, error);
    default:
        return host_set_step(world, action->node, action->amount, error);
    }
}

static int act(Engine *engine, const Action *actions, size_t count, Error *error)
{
    World *world = (World *)engine;
    for (size_t i = 0; i < count; i++)
        if (act_once(world, &actions[i], error) < 0) {
            Error refusal = *error;
            return error_set(error, ERROR_FAILED, "a fault in wattflow: at %.6f s the controller asked to %s",
                             us_to_seconds(world->now_us), refusal.message);
        }
    return 0;
}

// An event whose time is no longer that of its attempt or node was overtaken by another.
static void handle(World *world, HeapItem event)
{
    uint32_t index = (uint32_t)event.value;
    EventKind kind = (EventKind)(event.value >> 32);
    switch (kind) {
    case EVENT_TASK_ENDS:
        if (world->attempts.items[index].end_us == event.key) {
            uint32_t node = world->attempts.items[index].node;
            attempt_end(world, index, world->attempts.items[index].outcome);
            if (node != NO_INDEX)
                host_review(world, node);
        }
        break;
    case EVENT_FAULT_BEGINS:
    case EVENT_FAULT_ENDS:
        host_apply_fault(world, &world->faults.of_nodes.items[index], kind == EVENT_FAULT_BEGINS);
        break;
    case EVENT_SWITCHED:
        if (world->hosts[index].state_until_us == event.key)
            host_finish_switch(world, index);
        break;
    case EVENT_TASK_ARRIVES:
        batch_admit(world, index);
        break;
    case EVENT_METERS_READ:
        hosts_read_meters(world);
        break;
    }
}

static void handle_due_events(World *world)
{
    while (world->events.count > 0 && world->events.items[0].key <= world->now_us)
        handle(world, heap_pop(&world->events));
}

// Peaks are taken as time moves on, so that a state which lasts no time does not count.
static void move_clock(World *world, int64_t time_us)
{
    if (world->busy_nodes > world->peak_nodes)
        world->peak_nodes = world->busy_nodes;
    if (world->busy_nodes + world->booting_nodes > 0 && world->watts > world->peak_w)
        world->peak_w = world->watts;
    world->now_us = time_us;
    world->timeless_waits = 0;
}

static int wait_for_news(Engine *engine, int64_t until_us, Observations *seen, int64_t *now_us, Error *error)
{
    World *world = (World *)engine;
    handle_due_events(world);
    if (++world->timeless_waits > MOST_IDLE_WAITS)
        return error_set(error, ERROR_FAILED,
                         "a fault in wattflow: at %.6f s the controller lets no time pass",
                         us_to_seconds(world->now_us));
    while (world->unreported.count == 0 && world->now_us < until_us) {
        int64_t next_us = world->events.count > 0 ? world->events.items[0].key : NEVER_US;
        bool idle = world->events.count == (world->has_meters ? 1 : 0);
        world->idle_waits = idle ? world->idle_waits + 1 : 0;
        if (idle && (until_us == NEVER_US || world->idle_waits > MOST_IDLE_WAITS))
            return error_set(
                error, ERROR_FAILED,
                "the simulated run is stuck at %.0f s: tasks are left, but none runs and no node "
                "is on its way",
                us_to_seconds(world->now_us));
        move_clock(world, next_us < until_us ? next_us : until_us);
        handle_due_events(world);
    }
    vec_reserve(seen, seen->count + world->unreported.count);
    for (size_t i = 0; i < world->unreported.count; i++)
        seen->items[seen->count++] = world->unreported.items[i];
    world->unreported.count = 0;
    *now_us = world->now_us;
    return 0;
}

static void destroy(Engine *engine)
{
    World *world = (World *)engine;
    for (uint32_t node = 0; node < world->cluster.node_count; node++) {
        vec_free(&world->hosts[node].running);
        vec_free(&world->hosts[node].queue);
    }
    for (uint32_t i = 0; i < world->flows.count; i++)
        flows_release(world, i);
    ledger_destroy(world->ledger);
    faults_free(&world->faults);
    vec_free(&world->flows);
    vec_free(&world->attempts);
    vec_free(&world->unused_attempts);
    vec_free(&world->newly_ready);
    vec_free(&world->events);
    vec_free(&world->any_node_queue);
    vec_free(&world->unreported);
    vec_free(&world->schedule);
    arena_free(&world->arena);
    free(world);
}

static const EngineOps sim_ops = {
    .name = "simulated", .add_workflow = add_workflow, .act = act, .wait = wait_for_news, .destroy = destroy};

Node sim_true_node(const Node *stated)
{
    Node node = *stated;
    if (isnan(node.speed))
        node.speed = 1;
    return node;
}

// Puts the true nodes in the order of the told ones, so that both sides mean the same by an index.
static int copy_truth(World *world, Error *error)
{
    const Cluster *told = world->setup.told, *truth = world->setup.truth;
    if (told->node_count != truth->node_count)
        return error_set(error, ERROR_INPUT, "the cluster has %u nodes, but the world has %u",
                         told->node_count, truth->node_count);
    Node *stated = ARENA_NEW(&world->arena, Node, told->node_count);
    Names names = {0};
    for (uint32_t node = 0; node < truth->node_count; node++)
        names_intern(&names, truth->nodes[node].name);
    uint32_t node = 0;
    for (uint32_t match; node < told->node_count; node++) {
        if ((match = names_find(&names, told->nodes[node].name)) == NO_INDEX)
            break;
        stated[node] = sim_true_node(&truth->nodes[match]);
        world->cluster.nodes[node] = stated[node];
    }
    names_free(&names);
    world->stated = stated;
    if (node < told->node_count)
        return error_set(error, ERROR_INPUT, "the cluster has a node '%s', but the world has none",
                         told->nodes[node].name);
    return 0;
}

Engine *sim_create(const SimSetup *setup, Error *error)
{
    World *world = NEW(World, 1);
    world->engine = (Engine){.ops = &sim_ops, .traits = {.can_switch = true, .can_set_step = true}};
    world->engine.traits.must_restore = setup->must_restore;
    world->setup = *setup;
    world->cluster = *setup->truth;
    world->cluster.nodes = ARENA_NEW(&world->arena, Node, setup->truth->node_count);
    world->hosts = ARENA_NEW(&world->arena, Host, setup->truth->node_count);
    if (copy_truth(world, error) < 0 ||
        faults_read(&world->faults, setup->faults, &world->cluster, setup->seed, error) < 0) {
        destroy(&world->engine);
        return NULL;
    }
    world->ledger = ledger_create(&world->cluster);
    hosts_begin(world);
    return &world->engine;
}

const Ledger *sim_ledger(Engine *engine)
{
    World *world = (World *)engine;
    ledger_settle(world->ledger, NO_INDEX, world->now_us);
    return world->ledger;
}

SimOutcome sim_finish(Engine *engine)
{
    World *world = (World *)engine;
    SimOutcome outcome = {world->now_us, 0, world->peak_w, world->peak_nodes, world->schedule};
    for (uint32_t index = 0; index < world->cluster.node_count; index++) {
        Host *host = &world->hosts[index];
        const Node *node = &world->cluster.nodes[index];
        // A switch that is under way is listed to its end.
        if (host->state_span != NO_SPAN && host->state_until_us != NEVER_US)
            world->schedule.items[host->state_span].end_us = host->state_until_us;
        else
            world_close_span(world, &host->state_span);
        world_close_span(world, &host->step_span);
        if (world->setup.must_restore && (host->state == NODE_OFF || host->state == NODE_HALTING))
            outcome.restore_j += node->boot_s * node->boot_watts;
    }
    world->schedule = (Schedule){0};
    return outcome;
}
