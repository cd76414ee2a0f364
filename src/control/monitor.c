#include "control/monitor.h"

#include "control/bills.h"
#include "control/numbers.h"
#include "control/tasks.h"

#define LOAD_MEMORY_S 14400.0

static void admit_flows(Knowledge *knowledge, int64_t now_us)
{
    if (knowledge->admitted == knowledge->flows.count)
        return;
    // The time since the last step is not theirs to pay for.
    bills_settle(knowledge,
                 knowledge->spent_j + knowledge->pool.watts * us_to_seconds(now_us - knowledge->now_us));
    for (; knowledge->admitted < knowledge->flows.count; knowledge->admitted++) {
        Flow *flow = &knowledge->flows.items[knowledge->admitted];
        flow->arrived_us = knowledge->admitted || knowledge->setup.several ? now_us : 0;
        flow->due_s = flow->turn_s = us_to_seconds(flow->arrived_us);
        flow->spent_before_j = knowledge->billed_j;
        for (uint32_t task = 0; task < flow->graph->task_count; task++)
            if (flow->tasks[task].unmet == 0 && task != flow->final_task)
                task_make_ready(knowledge, (TaskRef){knowledge->admitted, task});
        vec_push(&knowledge->idle_flows, knowledge->admitted);
    }
}

static void see_start(Knowledge *knowledge, TaskRef ref, uint32_t node)
{
    TaskState *task = state_of(knowledge, ref);
    if (task->phase != TASK_PLACED)
        task->attempts++;
    if (task->phase != TASK_PLACED || task->node != node) {
        task_withdraw(knowledge, ref);
        task_place(knowledge, ref, node);
    }
    Attempt *attempt = &knowledge->attempts.items[task->attempt_at];
    attempt->start_us = knowledge->now_us;
    attempt->started = true;
    if (node != NO_INDEX) {
        knowledge_settle(knowledge, node);
        attempt->start_clock_s = knowledge->nodes[node].clock_s;
    }
}

static void learn_from_success(Knowledge *knowledge, const Attempt *attempt)
{
    Runtimes *runtimes = &knowledge->runtimes;
    const Host *host = &knowledge->pool.hosts[attempt->node];
    NodeRecord *record = &knowledge->nodes[attempt->node];
    uint32_t kind = kind_of(knowledge, attempt->ref);
    KindModel *model = &runtimes->kinds.items[kind];
    double seconds = attempt_seconds(knowledge, attempt);
    model->brief_in_a_row = seconds < BRIEF_S ? model->brief_in_a_row + 1 : 0;
    if (runtimes_cell(runtimes, kind, host->group)->count == 0 && model->family != FAMILY_REPEATED)
        knowledge->news |= NEWS_FIRST_TIMING;
    if (knowledge->order == ORDER_LONGEST_PATH)
        knowledge_note_lateness(knowledge, attempt, seconds);
    record->failures_in_a_row = 0;
    bool was_exact = runtimes_exact(runtimes);
    state_of(knowledge, attempt->ref)->seconds = (float)(seconds / host->lag);
    runtimes_observe(runtimes, kind, host->group, feature_of(knowledge, attempt->ref), seconds / host->lag);
    if (was_exact != runtimes_exact(runtimes))
        knowledge->news |= NEWS_SURPRISE;
}

static void see_end(Knowledge *knowledge, TaskRef ref, const Observation *seen)
{
    TaskState *task = state_of(knowledge, ref);
    if (seen->code == OUTCOME_SUCCEEDED && task->phase == TASK_PLACED && task->node != NO_INDEX &&
        knowledge->attempts.items[task->attempt_at].started)
        learn_from_success(knowledge, &knowledge->attempts.items[task->attempt_at]);
    task_withdraw(knowledge, ref);
    if (seen->code == OUTCOME_SUCCEEDED)
        task_succeed(knowledge, ref);
    else
        vec_push(&knowledge->failures,
                 (Failure){ref, task->node, (Outcome)seen->code, seen->usage.peak_memory_bytes});
}

static void see_task(Knowledge *knowledge, const Observation *seen)
{
    TaskRef ref = {seen->workflow, seen->task};
    if (ref.workflow >= knowledge->flows.count || !flow_of(knowledge, ref)->graph ||
        ref.task >= flow_of(knowledge, ref)->graph->task_count ||
        state_of(knowledge, ref)->phase >= TASK_DONE)
        return;
    switch (seen->kind) {
    case OBSERVED_TASK_SKIPPED:
        task_withdraw(knowledge, ref);
        task_succeed(knowledge, ref);
        break;
    case OBSERVED_TASK_INPUTS:
        if (needs_of(knowledge, ref)->role == ROLE_WORK)
            flow_of(knowledge, ref)->features[ref.task] =
                (float)runtimes_size_feature(&knowledge->runtimes, kind_of(knowledge, ref),
                                             feature_of(knowledge, ref), seen->usage.read_bytes);
        break;
    case OBSERVED_TASK_STARTED:
        see_start(knowledge, ref, seen->node < knowledge->pool.count ? seen->node : NO_INDEX);
        break;
    case OBSERVED_TASK_ENDED:
        see_end(knowledge, ref, seen);
        break;
    default:
        break;
    }
}

#define FIRST_RETRY_S 10
#define LAST_RETRY_S 600

static void see_state(Knowledge *knowledge, Host *host, NodeRecord *record, NodeState state)
{
    if (host->state == state)
        return;
    if (host->state == NODE_BOOTING && state == NODE_ON)
        record->boot_s = (record->boot_s + us_to_seconds(knowledge->now_us - record->changed_us)) / 2;
    // Something keeps it on, so plans do without its sleep for a while.
    if (host->state == NODE_HALTING && state == NODE_ON && host->may_sleep) {
        host->may_sleep = false;
        record->retry_us =
            knowledge->now_us +
            us_from_seconds(least(ldexp(FIRST_RETRY_S, (int)record->refusals++), LAST_RETRY_S));
        knowledge->next_review_us = knowledge->now_us;
        knowledge->news |= NEWS_NODES;
    }
    record->refusals *= state != NODE_OFF;
    host->state = (uint8_t)state;
    record->changed_us = knowledge->now_us;
    // The next reading would mix two states, and a node that is off need not send any.
    record->sampled_us = -1;
}

static void see_sample(Knowledge *knowledge, Host *host, NodeRecord *record, const NodeSample *sample)
{
    if (!isnan(sample->other_cores))
        host->other_cores = (uint32_t)clamp(round(sample->other_cores), 0, host->node->cores);
    if (!(sample->watts > 0))
        return;
    if (record->sampled_us >= 0 && host->state == NODE_ON && record->model_j > 0) {
        int64_t gap_us = knowledge->now_us - record->sampled_us;
        record->measured_draw +=
            0.5 * (sample->watts * us_to_seconds(gap_us) / record->model_j - record->measured_draw);
        record->sample_gap_us = record->silent ? record->sample_gap_us : gap_us;
    }
    record->sampled_us = knowledge->now_us;
    record->model_j = 0;
    record->silent = false;
}

static void see_node(Knowledge *knowledge, const Observation *seen)
{
    if (seen->node >= knowledge->pool.count)
        return;
    Host *host = &knowledge->pool.hosts[seen->node];
    NodeRecord *record = &knowledge->nodes[seen->node];
    knowledge_settle(knowledge, seen->node);
    if (seen->kind == OBSERVED_NODE_STATE)
        see_state(knowledge, host, record, (NodeState)seen->code);
    else if (seen->kind == OBSERVED_NODE_SAMPLE)
        see_sample(knowledge, host, record, &seen->sample);
    else if (seen->code < host->node->step_count)
        host->step = seen->code;
    pool_refresh(&knowledge->pool, host);
    vec_push(&knowledge->touched_nodes, seen->node);
}

// Joins run nothing, so each is done as soon as it is ready. The list grows as they release their children.
static void pass_joins(Knowledge *knowledge, size_t first)
{
    for (size_t i = first; i < knowledge->fresh.count; i++) {
        TaskRef ref = knowledge->fresh.items[i];
        if (needs_of(knowledge, ref)->role == ROLE_JOIN && state_of(knowledge, ref)->phase == TASK_READY)
            task_succeed(knowledge, ref);
    }
}

static void advance(Knowledge *knowledge, int64_t time_us)
{
    if (time_us <= knowledge->now_us)
        return;
    knowledge->spent_j += knowledge->pool.watts * us_to_seconds(time_us - knowledge->now_us);
    double weight = us_to_seconds(time_us - knowledge->now_us) / least(us_to_seconds(time_us), LOAD_MEMORY_S);
    knowledge->load +=
        least(weight, 1) * ((double)knowledge->pool.used_cores / knowledge->pool.cores - knowledge->load);
    knowledge->now_us = time_us;
}

void monitor(Knowledge *knowledge, int64_t now_us, const Observation *seen, size_t count)
{
    size_t first_fresh = knowledge->fresh.count;
    admit_flows(knowledge, now_us);
    for (size_t i = 0; i < count; i++) {
        // Each is taken at its own time, so that a late batch does not lengthen the tasks in it.
        advance(knowledge, seen[i].time_us < now_us ? seen[i].time_us : now_us);
        if (seen[i].kind == OBSERVED_STOP)
            knowledge->stopping = true;
        else if (seen[i].kind <= OBSERVED_TASK_ENDED)
            see_task(knowledge, &seen[i]);
        else
            see_node(knowledge, &seen[i]);
    }
    advance(knowledge, now_us);
    pass_joins(knowledge, first_fresh);
}
