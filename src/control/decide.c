#include "control/decide.h"

#include "control/bills.h"
#include "control/numbers.h"
#include "control/tasks.h"

uint32_t report_finding(Knowledge *knowledge, FindingKind kind, TaskRef ref, uint32_t node, double seen,
                        double expected)
{
    vec_push(&knowledge->decisions.findings, (Finding){kind, ref.workflow, ref.task, node, seen, expected});
    return (uint32_t)knowledge->decisions.findings.count - 1;
}

static Action *add_action(Knowledge *knowledge, ActionKind kind, TaskRef ref, uint32_t node, Why why)
{
    vec_push(&knowledge->decisions.actions, (Action){.kind = (uint16_t)kind,
                                                     .reason = (uint16_t)why.reason,
                                                     .finding = why.finding,
                                                     .workflow = ref.workflow,
                                                     .task = ref.task,
                                                     .node = node,
                                                     .value = why.value});
    return &knowledge->decisions.actions.items[knowledge->decisions.actions.count - 1];
}

static uint32_t finding_about(const Knowledge *knowledge, TaskRef ref)
{
    for (size_t i = knowledge->decisions.findings.count; i-- > 0;) {
        const Finding *finding = &knowledge->decisions.findings.items[i];
        if (finding->workflow == ref.workflow && finding->task == ref.task)
            return (uint32_t)i;
    }
    return NO_INDEX;
}

// The user's priority comes first. Below it, a batch system is told the length of the path to the end.
static int32_t priority_of(const Knowledge *knowledge, TaskRef ref)
{
    int32_t own = needs_of(knowledge, ref)->priority;
    if (!knowledge->setup.traits.has_queue || knowledge->order != ORDER_LONGEST_PATH)
        return own;
    return (int32_t)(clamp(own, -MOST_PRIORITY, MOST_PRIORITY) * 10000 +
                     least(400 * log1p((double)state_of(knowledge, ref)->path_s), 9999));
}

void decide_run(Knowledge *knowledge, TaskRef ref, uint32_t node, Why why)
{
    TaskState *task = state_of(knowledge, ref);
    if (why.reason == REASON_CRITICAL_PATH &&
        !kind_is_timed(&knowledge->runtimes.kinds.items[kind_of(knowledge, ref)]))
        why = (Why){REASON_LONGEST_CHAIN, 0, why.finding};
    if (++task->attempts > 1)
        why = (Why){REASON_RETRY, task->attempts, finding_about(knowledge, ref)};
    task_place(knowledge, ref, node);
    Action *action = add_action(knowledge, ACTION_RUN, ref, node, why);
    action->attempt = task->attempts;
    action->amount = task->memory_mib;
    action->priority = priority_of(knowledge, ref);
}

bool decide_next_task(Knowledge *knowledge, TaskRef *ref)
{
    while (queue_first(knowledge, ref)) {
        if (needs_of(knowledge, *ref)->role != ROLE_SUBFLOW)
            return true;
        decide_run(knowledge, *ref, NO_INDEX, (Why){REASON_FIRST_FIT, 0, NO_INDEX});
    }
    return false;
}

static void expect_state(Knowledge *knowledge, uint32_t node, NodeState state)
{
    knowledge_settle(knowledge, node);
    knowledge->pool.hosts[node].state = (uint8_t)state;
    knowledge->nodes[node].changed_us = knowledge->now_us;
    knowledge->nodes[node].sampled_us = -1;
    pool_refresh(&knowledge->pool, &knowledge->pool.hosts[node]);
}

bool decide_switch_off(Knowledge *knowledge, uint32_t node, Why why)
{
    const Pool *pool = &knowledge->pool;
    const Host *host = &pool->hosts[node];
    if (!host->may_sleep || host->state != NODE_ON || host->used.cores || host->other_cores ||
        (knowledge->nodes[node].summoned && knowledge->queue.count))
        return false;
    // Halting may draw more than idling. That can wait for room, unless only halting will make any.
    double halting_watts = pool->watts - host->watts + host->draw * host->node->shutdown_watts;
    if (halting_watts > pool->cap_watts && pool->watts <= pool->cap_watts && knowledge->attempts.count)
        return false;
    expect_state(knowledge, node, NODE_HALTING);
    add_action(knowledge, ACTION_SWITCH_OFF, NO_TASK, node, why);
    return true;
}

bool decide_switch_on(Knowledge *knowledge, uint32_t node, Why why)
{
    const Host *host = &knowledge->pool.hosts[node];
    if (!host->may_sleep || host->state != NODE_OFF || knowledge->keeps_room ||
        !pool_may_boot(&knowledge->pool, host))
        return false;
    knowledge_want(knowledge, node);
    expect_state(knowledge, node, NODE_BOOTING);
    add_action(knowledge, ACTION_SWITCH_ON, NO_TASK, node, why);
    return true;
}

bool decide_step(Knowledge *knowledge, uint32_t node, uint32_t step, Why why)
{
    Pool *pool = &knowledge->pool;
    Host *host = &pool->hosts[node], changed = *host;
    changed.step = step;
    double added_watts =
        host_dynamic_watts(&changed, host->used.cores, host->used.gpus) - host->dynamic_watts;
    if (host->state != NODE_ON || (added_watts > 0 && pool->watts + added_watts > pool->cap_watts))
        return false;
    knowledge_settle(knowledge, node);
    host->step = step;
    pool_refresh(pool, host);
    add_action(knowledge, ACTION_SET_STEP, NO_TASK, node, why)->amount = step;
    return true;
}

void decide_avoid(Knowledge *knowledge, uint32_t node, Why why)
{
    add_action(knowledge, ACTION_AVOID, NO_TASK, node, why);
}

static void finish(Knowledge *knowledge, uint32_t workflow)
{
    Flow *flow = &knowledge->flows.items[workflow];
    bool succeeded = flow->final_task == NO_INDEX ? flow->done == flow->task_count
                                                  : flow->tasks[flow->final_task].phase == TASK_DONE;
    Why why = {REASON_NOTHING_LEFT, flow->task_count - flow->done, NO_INDEX};
    add_action(knowledge, ACTION_FINISH, (TaskRef){workflow, NO_INDEX}, NO_INDEX, why)->amount = succeeded;
    bills_settle(knowledge, knowledge->spent_j);
    flow_release(flow);
    knowledge->flows_left--;
    knowledge->frames -= flow->is_frame;
    while (knowledge->oldest < knowledge->admitted && !knowledge->flows.items[knowledge->oldest].graph)
        knowledge->oldest++;
    if (knowledge->setup.several)
        knowledge->news |= NEWS_NODE_IDLE;
}

void decide_endings(Knowledge *knowledge)
{
    for (uint32_t i = 0; knowledge->stopping && !knowledge->attempts.count && i < knowledge->flows.count; i++)
        if (knowledge->flows.items[i].graph)
            finish(knowledge, i);
    for (size_t i = 0; i < knowledge->idle_flows.count; i++) {
        uint32_t workflow = knowledge->idle_flows.items[i];
        const Flow *flow = &knowledge->flows.items[workflow];
        if (!flow->graph || flow->active)
            continue;
        if (flow->final_task != NO_INDEX && flow->tasks[flow->final_task].phase == TASK_WAITING &&
            !knowledge->stopping)
            task_make_ready(knowledge, (TaskRef){workflow, flow->final_task});
        else
            finish(knowledge, workflow);
    }
    knowledge->idle_flows.count = 0;
}
