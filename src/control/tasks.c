#include "control/tasks.h"

#include "control/bills.h"
#include "control/numbers.h"

// A key holds the user's priority above the microseconds of a path or of an arrival.
#define PRIORITY_UNIT (INT64_C(1) << 45)
enum {
    LARGE_KIND = 12, // tasks
    SAMPLES_A_KIND = 3
};

static uint64_t pack(TaskRef ref)
{
    return (uint64_t)ref.workflow << 32 | ref.task;
}

static TaskRef unpack(uint64_t value)
{
    return (TaskRef){(uint32_t)(value >> 32), (uint32_t)value};
}

static Throttle *throttle_of(const Knowledge *knowledge, TaskRef ref)
{
    uint32_t throttle = needs_of(knowledge, ref)->throttle;
    return throttle < flow_of(knowledge, ref)->graph->throttle_count
               ? &flow_of(knowledge, ref)->throttles[throttle]
               : NULL;
}

static void set_phase(Knowledge *knowledge, TaskRef ref, TaskPhase phase)
{
    Flow *flow = flow_of(knowledge, ref);
    TaskState *task = &flow->tasks[ref.task];
    flow->active -= task->phase == TASK_READY || task->phase == TASK_PLACED;
    flow->active += phase == TASK_READY || phase == TASK_PLACED;
    task->phase = (uint8_t)phase;
    if (flow->active == 0)
        vec_push(&knowledge->idle_flows, ref.workflow);
}

// Until a large kind has been timed, every plan must fear it. So its first tasks do not wait their turn.
static void pick_sample(Knowledge *knowledge, TaskRef ref)
{
    if (!knowledge->takes_samples || needs_of(knowledge, ref)->role != ROLE_WORK)
        return;
    KindModel *kind = &knowledge->runtimes.kinds.items[kind_of(knowledge, ref)];
    if (!kind_is_timed(kind) && kind->task_count >= LARGE_KIND && kind->samples < SAMPLES_A_KIND &&
        state_of(knowledge, ref)->attempts == 0) {
        kind->samples++;
        state_of(knowledge, ref)->is_sample = true;
    }
}

void task_make_ready(Knowledge *knowledge, TaskRef ref)
{
    pick_sample(knowledge, ref);
    set_phase(knowledge, ref, TASK_READY);
    vec_push(&knowledge->fresh, ref);
}

Attempt *task_place(Knowledge *knowledge, TaskRef ref, uint32_t node)
{
    TaskState *task = state_of(knowledge, ref);
    Throttle *throttle = throttle_of(knowledge, ref);
    set_phase(knowledge, ref, TASK_PLACED);
    task->node = node;
    task->attempt_at = (uint32_t)knowledge->attempts.count;
    if (throttle)
        throttle->running++;
    if (node != NO_INDEX) {
        knowledge_settle(knowledge, node);
        knowledge_want(knowledge, node);
        knowledge->nodes[node].summoned = false;
        pool_take(&knowledge->pool, &knowledge->pool.hosts[node], resources_of(knowledge, ref));
    } else {
        knowledge->unpinned += needs_of(knowledge, ref)->role == ROLE_WORK;
    }
    vec_push(&knowledge->attempts, (Attempt){.ref = ref, .node = node, .start_us = knowledge->now_us});
    return &knowledge->attempts.items[task->attempt_at];
}

static void unpark(Knowledge *knowledge, Throttle *throttle)
{
    while (throttle->parked.count) {
        HeapItem item = heap_pop(&throttle->parked);
        if (state_of(knowledge, unpack(item.value))->phase == TASK_READY) {
            heap_push(&knowledge->queue, item.key, item.value);
            return;
        }
    }
}

void task_withdraw(Knowledge *knowledge, TaskRef ref)
{
    TaskState *task = state_of(knowledge, ref);
    bool placed = task->phase == TASK_PLACED;
    set_phase(knowledge, ref, TASK_WAITING);
    if (!placed)
        return;
    if (knowledge->setup.several)
        flow_of(knowledge, ref)->unbilled_j +=
            attempt_joules(knowledge, &knowledge->attempts.items[task->attempt_at]);
    Attempt last = knowledge->attempts.items[--knowledge->attempts.count];
    knowledge->attempts.items[task->attempt_at] = last;
    state_of(knowledge, last.ref)->attempt_at = task->attempt_at;
    Throttle *throttle = throttle_of(knowledge, ref);
    if (throttle) {
        throttle->running--;
        unpark(knowledge, throttle);
    }
    if (task->node == NO_INDEX) {
        knowledge->unpinned -= needs_of(knowledge, ref)->role == ROLE_WORK;
        return;
    }
    Host *host = &knowledge->pool.hosts[task->node];
    knowledge_settle(knowledge, task->node);
    pool_give_back(&knowledge->pool, host, resources_of(knowledge, ref));
    if (host->used.cores == 0 && host->state == NODE_ON) {
        knowledge->nodes[task->node].changed_us = knowledge->now_us;
        vec_push(&knowledge->touched_nodes, task->node);
    }
}

void task_succeed(Knowledge *knowledge, TaskRef ref)
{
    Flow *flow = flow_of(knowledge, ref);
    const Graph *graph = flow->graph;
    bool counts = graph->needs[ref.task].role != ROLE_JOIN;
    flow->done += counts;
    knowledge->done += counts;
    for (uint32_t i = graph->children.start[ref.task]; i < graph->children.start[ref.task + 1]; i++) {
        uint32_t child = graph->children.items[i];
        if (--flow->tasks[child].unmet == 0 && flow->tasks[child].phase == TASK_WAITING &&
            child != flow->final_task && !flow->aborted)
            task_make_ready(knowledge, (TaskRef){ref.workflow, child});
    }
    set_phase(knowledge, ref, TASK_DONE);
}

void task_fail(Knowledge *knowledge, TaskRef ref)
{
    flow_of(knowledge, ref)->failed++;
    knowledge->failed++;
    set_phase(knowledge, ref, TASK_FAILED);
}

// Among several workflows, priorities order a workflow's own tasks, and win it no better place than its turn.
static double path_by_priority(const Flow *flow, int32_t priority, double path_s)
{
    double ranks = (double)flow->most_priority - flow->least_priority + 1,
           whole_s = least(flow->path_left_s, 1e7);
    return ranks > 1
               ? (((double)priority - flow->least_priority) * (whole_s + 1) + least(path_s, whole_s)) / ranks
               : path_s;
}

int64_t queue_key(const Knowledge *knowledge, TaskRef ref)
{
    int32_t priority = needs_of(knowledge, ref)->priority;
    int64_t urgency = (int64_t)clamp(priority, -MOST_PRIORITY, MOST_PRIORITY) * PRIORITY_UNIT;
    if (needs_of(knowledge, ref)->role != ROLE_WORK)
        return INT64_MIN; // it needs no room, so nothing should hold it up
    if (knowledge->order == ORDER_ARRIVAL || !reacts_to(knowledge, FOUND_BOTTLENECK))
        return knowledge->now_us - urgency;
    if (state_of(knowledge, ref)->is_sample)
        return (knowledge->setup.several ? 0 : -urgency) - PRIORITY_UNIT / 2;
    // The task that must start soonest goes first. Among parts of one workflow the earlier does.
    const Flow *flow = flow_of(knowledge, ref);
    double path_s =
        least(work_of(knowledge, ref) * knowledge->runtimes.kinds.items[kind_of(knowledge, ref)].least_pace +
                  state_of(knowledge, ref)->tail_s,
              1e7);
    int64_t lead_us = (int64_t)(state_of(knowledge, ref)->lead_s * 1e6);
    if (knowledge->setup.several)
        return us_from_seconds(least(flow->turn_s, 1e9)) -
               (int64_t)(path_by_priority(flow, priority, path_s) * 1e6) - lead_us;
    return flow->arrived_us - (int64_t)(path_s * 1e6) - lead_us - urgency;
}

static bool is_ready(const Knowledge *knowledge, TaskRef ref)
{
    return flow_of(knowledge, ref)->graph && state_of(knowledge, ref)->phase == TASK_READY;
}

bool queue_at(const Knowledge *knowledge, size_t place, TaskRef *ref)
{
    *ref = unpack(knowledge->queue.items[place].value);
    return is_ready(knowledge, *ref) && needs_of(knowledge, *ref)->role == ROLE_WORK &&
           !throttle_of(knowledge, *ref);
}

bool queue_first(Knowledge *knowledge, TaskRef *ref)
{
    for (size_t i = 0; i < knowledge->fresh.count; i++) {
        TaskRef fresh = knowledge->fresh.items[i];
        if (is_ready(knowledge, fresh))
            heap_push(&knowledge->queue, queue_key(knowledge, fresh), pack(fresh));
    }
    knowledge->fresh.count = 0;
    for (; knowledge->queue.count; heap_pop(&knowledge->queue)) {
        HeapItem first = knowledge->queue.items[0];
        *ref = unpack(first.value);
        if (!is_ready(knowledge, *ref))
            continue;
        Throttle *throttle = throttle_of(knowledge, *ref);
        if (!throttle ||
            throttle->running <
                flow_of(knowledge, *ref)->graph->throttle_limits[needs_of(knowledge, *ref)->throttle])
            return true;
        heap_push(&throttle->parked, first.key, first.value);
    }
    return false;
}

void queue_reorder(Knowledge *knowledge)
{
    size_t count = knowledge->queue.count;
    knowledge->queue.count = 0;
    // Each push writes at or before the place that was just read.
    for (size_t i = 0; i < count; i++) {
        TaskRef ref = unpack(knowledge->queue.items[i].value);
        if (is_ready(knowledge, ref))
            heap_push(&knowledge->queue, queue_key(knowledge, ref), pack(ref));
    }
}

void queue_set_aside(Knowledge *knowledge, Heap *aside)
{
    vec_push(aside, heap_pop(&knowledge->queue));
}

void queue_put_back(Knowledge *knowledge, Heap *aside)
{
    for (size_t i = 0; i < aside->count; i++)
        heap_push(&knowledge->queue, aside->items[i].key, aside->items[i].value);
    aside->count = 0;
}
