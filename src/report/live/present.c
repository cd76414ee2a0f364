#include "report/live/present.h"

void present_fit(Present *present, const RunView *view)
{
    while (present->nodes.count < view->nodes.count)
        vec_push(&present->nodes, (PresentNode){.state = NODE_ON});
    vec_reserve(&present->tasks, view->tasks.count);
    while (present->tasks.count < view->tasks.count)
        vec_push(&present->tasks, (PresentTask){0});
}

static void end_rest(Present *present, uint32_t index, int64_t now_us)
{
    PresentNode *node = &present->nodes.items[index];
    if (present->keeps_rests && node->tasks == 0 && now_us > node->since_us)
        vec_push(&present->rests, (Span){.start_us = node->since_us,
                                         .end_us = now_us,
                                         .node = index,
                                         .kind = SPAN_STATE,
                                         .code = (uint16_t)node->state});
    node->since_us = now_us;
}

static void end_task(Present *present, PresentTask *task, uint32_t cores, int64_t now_us)
{
    if (task->is_running && task->node != NO_INDEX) {
        PresentNode *node = &present->nodes.items[task->node];
        node->tasks--;
        node->busy_cores -= cores;
        node->since_us = now_us;
    }
    task->is_running = false;
}

void present_observe(Present *present, const RunView *view, const Observation *seen)
{
    uint32_t node = seen->node < present->nodes.count ? seen->node : NO_INDEX;
    if (seen->kind == OBSERVED_NODE_STATE && node != NO_INDEX && seen->code <= NODE_ABSENT) {
        end_rest(present, node, seen->time_us);
        present->nodes.items[node].state = seen->code;
    }
    if (seen->kind != OBSERVED_TASK_STARTED && seen->kind != OBSERVED_TASK_ENDED)
        return;
    uint32_t task = view_task(view, seen->workflow, seen->task);
    if (task == NO_INDEX || !view->tasks.items[task].is_work)
        return;
    uint32_t cores = view->tasks.items[task].cores;
    end_task(present, &present->tasks.items[task], cores, seen->time_us);
    if (seen->kind == OBSERVED_TASK_ENDED)
        return;
    present->tasks.items[task] = (PresentTask){seen->time_us, node, true};
    if (node != NO_INDEX) {
        end_rest(present, node, seen->time_us);
        present->nodes.items[node].tasks++;
        present->nodes.items[node].busy_cores += cores;
    }
}

void present_close(Present *present, int64_t now_us, ViewAttempts *unfinished)
{
    for (uint32_t i = 0; i < present->nodes.count; i++)
        end_rest(present, i, now_us);
    for (uint32_t i = 0; i < present->tasks.count; i++) {
        const PresentTask *task = &present->tasks.items[i];
        if (task->is_running)
            vec_push(unfinished,
                     (ViewAttempt){task->start_us, now_us > task->start_us ? now_us : task->start_us, NAN,
                                   NAN, NAN, i, task->node, OUTCOME_UNFINISHED});
    }
}

void present_free(Present *present)
{
    vec_free(&present->nodes);
    vec_free(&present->tasks);
    vec_free(&present->rests);
}
