// The batch system. It refuses what the controller could have known to be impossible, and queues the rest.
#include "engine/sim/world.h"

static bool is_open(const Host *host)
{
    return !host->draining && (host->state == NODE_ON || host->state == NODE_BOOTING);
}

static bool has_room(const World *world, uint32_t node, const Attempt *attempt)
{
    const Host *host = &world->hosts[node];
    Room taken = host->used;
    taken.cores += host->other_cores;
    return host->state == NODE_ON && room_fits(&world->cluster.nodes[node], taken, attempt->room);
}

// Why the request cannot be granted, or NULL.
static const char *objection(const World *world, const Flow *flow, const Action *action, Room room)
{
    const TaskNeeds *needs = &flow->workflow->graph.needs[action->task];
    if (needs->role == ROLE_JOIN || flow->stages[action->task] != STAGE_WAITING)
        return "it is under way or done";
    if (flow->parents_left[action->task] > 0 && !needs->is_final)
        return "a parent has not succeeded";
    if (action->node == NO_INDEX)
        return NULL;
    const Cluster *told = world->setup.told;
    const Host *host = &world->hosts[action->node];
    if (!is_open(host))
        return "the node is not on";
    // Asking ahead of the room is the way to hide a batch system's delay.
    bool may_ask_ahead = told->start_delay_s > 0 || told->starts_per_s > 0;
    if (!room_fits(&told->nodes[action->node], may_ask_ahead ? (Room){0} : host->promised, room))
        return "the node has no room for it";
    return NULL;
}

static uint32_t new_attempt(World *world, const Action *action, Room room)
{
    if (world->unused_attempts.count == 0) {
        vec_push(&world->unused_attempts, (uint32_t)world->attempts.count);
        vec_push(&world->attempts, (Attempt){0});
    }
    uint32_t index = world->unused_attempts.items[--world->unused_attempts.count];
    world->attempts.items[index] = (Attempt){
        .workflow = action->workflow,
        .task = action->task,
        .number = action->attempt,
        .asked_node = action->node,
        .node = NO_INDEX,
        .priority = action->priority,
        .room = room,
        .end_us = NEVER_US,
        .usage = {NAN, NAN, NAN, NAN},
        .span = NO_SPAN,
    };
    return index;
}

static int64_t take_admission_time(World *world)
{
    const Cluster *cluster = &world->cluster;
    int64_t time_us = world->now_us;
    if (cluster->start_delay_s > 0)
        time_us = us_from_seconds(us_to_seconds(time_us) + cluster->start_delay_s);
    if (cluster->starts_per_s > 0) {
        time_us = time_us > world->next_admission_us ? time_us : world->next_admission_us;
        world->next_admission_us = us_from_seconds(us_to_seconds(time_us) + 1 / cluster->starts_per_s);
    }
    return time_us;
}

int batch_submit(World *world, const Action *action, Error *error)
{
    Flow *flow = action->workflow < world->flows.count ? &world->flows.items[action->workflow] : NULL;
    if (!flow || !flow->workflow || action->task >= flow->workflow->graph.task_count)
        return error_set(error, ERROR_FAILED, "run a task that does not exist");
    const TaskNeeds *needs = &flow->workflow->graph.needs[action->task];
    Room room = {needs->cores, needs->gpus, action->amount ? action->amount : needs->memory_mib};
    const char *reason = objection(world, flow, action, room);
    if (reason)
        return error_set(error, ERROR_FAILED, "run '%s' on %s, but %s",
                         names_at(&flow->workflow->task_names, action->task),
                         action->node == NO_INDEX ? "any node" : world->cluster.nodes[action->node].name,
                         reason);

    flow->stages[action->task] = STAGE_REQUESTED;
    if (action->node != NO_INDEX)
        room_add(&world->hosts[action->node].promised, room, 1);
    uint32_t attempt = new_attempt(world, action, room);
    if (needs->role == ROLE_SUBFLOW) {
        attempt_start_aside(world, attempt);
        return 0;
    }
    int64_t admission_us = take_admission_time(world);
    if (admission_us == world->now_us)
        batch_admit(world, attempt);
    else
        world_plan(world, admission_us, EVENT_TASK_ARRIVES, attempt);
    if (flow->stages[action->task] == STAGE_REQUESTED && world->attempts.items[attempt].node == NO_INDEX)
        world_observe(world, (Observation){.kind = OBSERVED_TASK_QUEUED,
                                           .workflow = action->workflow,
                                           .task = action->task,
                                           .node = action->node,
                                           .usage = {NAN, NAN, NAN, NAN}});
    return 0;
}

// Highest priority first, then first come.
static void enqueue(World *world, Heap *queue, uint32_t attempt)
{
    heap_push(queue, -(int64_t)world->attempts.items[attempt].priority,
              (uint64_t)world->queued_ever++ << 32 | attempt);
}

static void start_from(World *world, Heap *queue, uint32_t node)
{
    while (queue->count > 0 && has_room(world, node, &world->attempts.items[(uint32_t)queue->items[0].value]))
        attempt_start(world, (uint32_t)heap_pop(queue).value, node);
}

// A task that starts may leave one at the head of the queue that fits an earlier node.
static void serve_any_node_queue(World *world)
{
    for (uint32_t node = 0; node < world->cluster.node_count && world->any_node_queue.count > 0;) {
        size_t before = world->any_node_queue.count;
        if (is_open(&world->hosts[node]))
            start_from(world, &world->any_node_queue, node);
        node = world->any_node_queue.count < before ? 0 : node + 1;
    }
}

void batch_admit(World *world, uint32_t index)
{
    const Attempt *attempt = &world->attempts.items[index];
    uint32_t node = attempt->asked_node;
    if (node != NO_INDEX && room_fits(&world->cluster.nodes[node], (Room){0}, attempt->room)) {
        Host *host = &world->hosts[node];
        if (host->state != NODE_ON && host->state != NODE_BOOTING)
            attempt_end(world, index, OUTCOME_LOST);
        else if (host->queue.count == 0 && has_room(world, node, attempt))
            attempt_start(world, index, node);
        else
            enqueue(world, &host->queue, index);
    } else if (room_fits_somewhere(&world->cluster, attempt->room)) {
        enqueue(world, &world->any_node_queue, index);
        serve_any_node_queue(world);
    } else {
        attempt_end(world, index, OUTCOME_REFUSED);
    }
}

void batch_fill(World *world, uint32_t node)
{
    start_from(world, &world->hosts[node].queue, node);
    serve_any_node_queue(world);
}

void batch_lose_queue(World *world, uint32_t node)
{
    for (Heap *queue = &world->hosts[node].queue; queue->count > 0;)
        attempt_end(world, (uint32_t)heap_pop(queue).value, OUTCOME_LOST);
}
