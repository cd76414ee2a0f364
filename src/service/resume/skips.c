#include "service/resume/skips.h"

typedef struct {
    Flow *flow;
    const Checkpoints *log;
    uint64_t *stamps;    // for each file: as it is, or as it was written if it has since been removed
    bool *is_removed;    // for each file
    uint64_t *positions; // for each task, of its success; a join has its latest parent's
    const bool *is_done;
    bool *must_run;
    Indices unexplored; // tasks that must run, whose neighbours have not been looked at
} Survey;

static void must_run(Survey *survey, uint32_t task)
{
    if (survey->is_done[task])
        return;
    if (!survey->must_run[task])
        vec_push(&survey->unexplored, task);
    survey->must_run[task] = true;
}

static bool is_unchanged(Survey *survey, uint32_t task, const Checkpoint *success)
{
    const Flow *flow = survey->flow;
    const Lists *inputs = &flow->workflow->inputs;
    uint64_t print = 0;
    for (uint32_t i = inputs->start[task]; i < inputs->start[task + 1]; i++)
        if (flow->writers[inputs->items[i]] != task)
            print += flow_input_print(flow, inputs->items[i], survey->stamps[inputs->items[i]]);
    return success && success->state == CHECKPOINT_SUCCEEDED &&
           success->start_unix_us >= flow->not_before_us && success->inputs == print &&
           success->command == flow_command(flow, task) &&
           success->stamp_count == lists_length(&flow->workflow->outputs, task);
}

// Its parents have been judged.
static void judge(Survey *survey, uint32_t task)
{
    const Workflow *workflow = survey->flow->workflow;
    const Lists *parents = &workflow->graph.parents;
    for (uint32_t i = parents->start[task]; i < parents->start[task + 1]; i++)
        if (survey->positions[parents->items[i]] > survey->positions[task])
            survey->positions[task] = survey->positions[parents->items[i]];
    if (workflow->graph.needs[task].role == ROLE_JOIN || survey->is_done[task])
        return;
    const Checkpoint *success = checkpoints_find(survey->log, flow_key(survey->flow, task));
    if (!is_unchanged(survey, task, success) || success->position < survey->positions[task]) {
        must_run(survey, task);
        return;
    }
    survey->positions[task] = success->position;
    for (uint32_t i = 0; i < success->stamp_count; i++) {
        uint32_t file = workflow->outputs.items[workflow->outputs.start[task] + i];
        survey->is_removed[file] = survey->stamps[file] == STAMP_ABSENT && success->stamps[i] != STAMP_ABSENT;
        if (survey->is_removed[file])
            survey->stamps[file] = success->stamps[i];
    }
}

// A file that no task reads is a result, and always needed. So is one that a target such as `all` lists.
static void need_results(Survey *survey)
{
    const Workflow *workflow = survey->flow->workflow;
    size_t file_count = workflow->file_names.list.count;
    bool *is_read = NEW(bool, file_count);
    for (uint32_t task = 0; task < workflow->graph.task_count; task++)
        for (uint32_t i = workflow->inputs.start[task]; i < workflow->inputs.start[task + 1]; i++) {
            uint32_t file = workflow->inputs.items[i];
            is_read[file] |= survey->flow->writers[file] != task;
            if (survey->is_removed[file] && workflow->graph.needs[task].role == ROLE_JOIN)
                must_run(survey, survey->flow->writers[file]);
        }
    for (size_t file = 0; file < file_count; file++)
        if (survey->is_removed[file] && !is_read[file])
            must_run(survey, survey->flow->writers[file]);
    free(is_read);
}

static void spread(Survey *survey)
{
    const Workflow *workflow = survey->flow->workflow;
    const Lists *children = &workflow->graph.children, *inputs = &workflow->inputs;
    while (survey->unexplored.count) {
        uint32_t task = survey->unexplored.items[--survey->unexplored.count];
        for (uint32_t i = children->start[task]; i < children->start[task + 1]; i++)
            must_run(survey, children->items[i]);
        for (uint32_t i = inputs->start[task]; i < inputs->start[task + 1]; i++)
            if (survey->is_removed[inputs->items[i]])
                must_run(survey, survey->flow->writers[inputs->items[i]]);
    }
}

void skips_find(Flow *flow, const Checkpoints *log, const bool *is_done, Indices *skipped)
{
    const Graph *graph = &flow->workflow->graph;
    size_t file_count = flow->workflow->file_names.list.count;
    Survey survey = {
        .flow = flow,
        .log = log,
        .is_done = is_done,
        .stamps = NEW(uint64_t, file_count),
        .is_removed = NEW(bool, file_count),
        .positions = NEW(uint64_t, graph->task_count),
        .must_run = NEW(bool, graph->task_count),
    };
    for (uint32_t file = 0; file < file_count; file++)
        survey.stamps[file] = flow_stamp(flow, file, NULL);
    for (uint32_t i = 0; i < graph->task_count; i++)
        judge(&survey, graph->order[i]);
    need_results(&survey);
    for (uint32_t task = 0; survey.unexplored.count && task < graph->task_count; task++)
        if (graph->needs[task].is_final)
            must_run(&survey, task);
    spread(&survey);
    for (uint32_t i = 0; i < graph->task_count; i++)
        if (!survey.must_run[graph->order[i]] && graph->needs[graph->order[i]].role != ROLE_JOIN)
            vec_push(skipped, graph->order[i]);
    free(survey.stamps);
    free(survey.is_removed);
    free(survey.positions);
    free(survey.must_run);
    vec_free(&survey.unexplored);
}
