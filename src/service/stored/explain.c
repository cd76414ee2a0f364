#include "service/stored/explain.h"

#include <string.h>

#include "format/command.h"

static int refuse_name(const Replay *replay, const char *what, const char *name, const char *nearest,
                       Error *error)
{
    const char *run = stored_summary(replay->run)->run;
    if (nearest)
        return error_set(error, ERROR_INPUT, "run %s has no %s '%s'; did you mean '%s'?", run, what, name,
                         nearest);
    return error_set(error, ERROR_INPUT, "run %s has no %s '%s'", run, what, name);
}

int explain_task(const Replay *replay, const char *name, TaskHistory *history, Error *error)
{
    *history = (TaskHistory){0};
    const char *nearest = NULL;
    for (; history->workflow < replay->workflows.count; history->workflow++) {
        const Workflow *workflow = replay->workflows.items[history->workflow].workflow;
        history->task = names_find(&workflow->task_names, name);
        if (history->task != NO_INDEX) {
            history->command = command_text(&workflow->tasks[history->task]);
            return stored_attempts(replay->run, history->workflow, history->task, &history->attempts, error);
        }
        if (!nearest)
            nearest = text_nearest(name, workflow->task_names.list.items, workflow->task_names.list.count);
    }
    return refuse_name(replay, "task", name, nearest, error);
}

void task_history_free(TaskHistory *history)
{
    free(history->command);
    vec_free(&history->attempts);
}

int explain_check_node(const Replay *replay, const char *name, Error *error)
{
    const Cluster *cluster = replay->setup.cluster;
    const char **names = NEW(const char *, cluster->node_count);
    for (uint32_t i = 0; i < cluster->node_count; i++)
        names[i] = cluster->nodes[i].name;
    bool is_known = false;
    for (uint32_t i = 0; i < cluster->node_count; i++)
        is_known |= strcmp(names[i], name) == 0;
    int result =
        is_known ? 0
                 : refuse_name(replay, "node", name, text_nearest(name, names, cluster->node_count), error);
    free(names);
    return result;
}

static int tell_step(void *story, int64_t now_us, const Observations *seen, const Decisions *decisions,
                     Error *error)
{
    (void)error;
    story_tell_step(story, now_us, seen, decisions);
    return 0;
}

int explain_steps(const Replay *replay, Story story, Error *error)
{
    if (!replay->settings)
        return 0;
    const Workflow **workflows = NEW(const Workflow *, replay->workflows.count);
    for (size_t i = 0; i < replay->workflows.count; i++)
        workflows[i] = replay->workflows.items[i].workflow;
    story.cluster = replay->setup.cluster;
    story.workflows = workflows;
    story.is_advice = stored_number(replay->run, "advises") > 0;
    story.workflow_count = replay->workflows.count;
    int result = stored_steps(replay->run, tell_step, &story, error);
    free(workflows);
    return result;
}
