#include "control/analyse.h"
#include "control/decide.h"
#include "control/numbers.h"
#include "control/tasks.h"

// An attempt that is lost with its node uses up no retry, but a task must not go round for ever.
enum {
    MOST_LOSSES = 50
};

#define MIB (1024.0 * 1024.0)

static uint32_t more_memory(const Knowledge *knowledge, const Failure *failure)
{
    Resources needs = resources_of(knowledge, failure->ref);
    double had = needs.memory_mib, largest = 0;
    if (failure->peak_memory_bytes > had * MIB)
        had = ceil(failure->peak_memory_bytes / MIB);
    for (uint32_t i = 0; i < knowledge->pool.count; i++) {
        const Host *host = &knowledge->pool.hosts[i];
        if (host->state != NODE_ABSENT && node_could_hold(host->node, needs))
            largest = most(largest, host->node->memory_mib ? host->node->memory_mib : INT32_MAX / 1024);
    }
    return (uint32_t)most(least(had > 0 ? 2 * had : 1024, largest), needs.memory_mib);
}

static void abort_flow(Knowledge *knowledge, uint32_t workflow)
{
    Flow *flow = &knowledge->flows.items[workflow];
    flow->aborted = true;
    for (uint32_t task = 0; task < flow->graph->task_count; task++)
        if (flow->tasks[task].phase == TASK_READY)
            task_withdraw(knowledge, (TaskRef){workflow, task});
}

static void analyse_failure(Knowledge *knowledge, const Failure *failure)
{
    TaskRef ref = failure->ref;
    TaskState *task = state_of(knowledge, ref);
    const Flow *flow = flow_of(knowledge, ref);
    uint32_t retries =
        needs_of(knowledge, ref)->retries ? needs_of(knowledge, ref)->retries : knowledge->setup.retries;
    bool lost = failure->outcome == OUTCOME_LOST, is_final = ref.task == flow->final_task;
    if (task->phase != TASK_WAITING ||
        (failure->outcome == OUTCOME_CANCELLED && (knowledge->stopping || (flow->aborted && !is_final))))
        return;
    if (failure->outcome == OUTCOME_ABORTED)
        abort_flow(knowledge, ref.workflow);
    task->failures += !lost;
    bool again = lost ? task->attempts - task->failures < MOST_LOSSES
                      : failure->outcome <= OUTCOME_OUT_OF_MEMORY && task->failures <= retries &&
                            task->failures < UINT16_MAX;
    again = again && (!flow->aborted || is_final);
    if (failure->outcome == OUTCOME_OUT_OF_MEMORY) {
        uint32_t had = task->memory_mib;
        if (again && reacts_to(knowledge, FOUND_OUT_OF_MEMORY))
            task->memory_mib = more_memory(knowledge, failure);
        report_finding(knowledge, FOUND_OUT_OF_MEMORY, ref, failure->node, had, task->memory_mib);
    } else if (!lost) {
        report_finding(knowledge, FOUND_TASK_FAILED, ref, failure->node, task->failures, retries + 1.0);
    }
    if (failure->outcome == OUTCOME_FAILED && failure->node != NO_INDEX &&
        reacts_to(knowledge, FOUND_TASK_FAILED)) {
        knowledge->nodes[failure->node].failures_in_a_row++;
        vec_push(&knowledge->touched_nodes, failure->node);
    }
    if (again)
        task_make_ready(knowledge, ref);
    else
        task_fail(knowledge, ref);
}

void analyse_tasks(Knowledge *knowledge)
{
    for (; knowledge->announced < knowledge->admitted; knowledge->announced++) {
        uint32_t workflow = knowledge->announced;
        report_finding(knowledge, FOUND_NEW_TASKS, (TaskRef){workflow, NO_INDEX}, NO_INDEX,
                       knowledge->flows.items[workflow].task_count, 0);
        knowledge->news |= NEWS_TASKS;
    }
    // Aborts go first, since they are why the other tasks of the step were cancelled.
    for (int aborts = 1; aborts >= 0; aborts--)
        for (size_t i = 0; i < knowledge->failures.count; i++)
            if ((knowledge->failures.items[i].outcome == OUTCOME_ABORTED) == aborts)
                analyse_failure(knowledge, &knowledge->failures.items[i]);
    knowledge->failures.count = 0;
}
