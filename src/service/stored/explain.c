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

// People often type only the start of a name, such as its kind.
static const char *nearest_task(const Names *names, const char *typed)
{
    const char *nearest = text_nearest(typed, names->list.items, names->list.count);
    for (uint32_t i = 0; !nearest && i < names->list.count; i++)
        if (text_starts_with(names_at(names, i), typed))
            nearest = names_at(names, i);
    return nearest;
}

static int read_history(const Replay *replay, uint32_t number, uint32_t task, TaskHistory *history,
                        Error *error)
{
    const Workflow *workflow = replay->workflows.items[number].workflow;
    history->workflow = number;
    history->task = task;
    history->name = names_at(&workflow->task_names, task);
    history->command = command_text(&workflow->tasks[task]);
    return stored_attempts(replay->run, number, task, &history->attempts, error);
}

int explain_task(const Replay *replay, const char *name, uint32_t workflow, TaskHistory *history,
                 Error *error)
{
    *history = (TaskHistory){0};
    const char *nearest = NULL;
    for (uint32_t i = 0; i < replay->workflows.count; i++) {
        const Names *names = &replay->workflows.items[i].workflow->task_names;
        uint32_t task = names_find(names, name);
        if (task == NO_INDEX) {
            if (!nearest && !history->name)
                nearest = nearest_task(names, name);
        } else if (history->name || (workflow != NO_INDEX && workflow != i)) {
            vec_push(&history->namesakes, i);
        } else if (read_history(replay, i, task, history, error) < 0) {
            return -1;
        }
    }
    if (history->name)
        return 0;
    if (history->namesakes.count)
        return error_set(error, ERROR_INPUT, "workflow %u has no task '%s', but workflow %u does", workflow,
                         name, history->namesakes.items[0]);
    return refuse_name(replay, "task", name, nearest, error);
}

void task_history_free(TaskHistory *history)
{
    free(history->command);
    vec_free(&history->attempts);
    vec_free(&history->namesakes);
}

int explain_check_node(const Replay *replay, const char *name, Error *error)
{
    const Cluster *cluster = replay->setup.cluster;
    const char **names = NEW(const char *, cluster->node_count);
    bool is_known = false;
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        names[i] = cluster->nodes[i].name;
        is_known |= strcmp(names[i], name) == 0;
    }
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
