// What a stored run did, and why.
#pragma once

#include "report/story.h"
#include "service/stored/replay.h"

typedef struct {
    uint32_t workflow, task;
    const char *name; // as its workflow holds it
    char *command;
    StoredAttempts attempts;
    Indices namesakes; // the other workflows that have a task of that name
} TaskHistory;

// Each of these fails for an unknown name, and suggests the nearest. Release the history even then.
// With NO_INDEX for `workflow`, it is the first that has such a task.
int explain_task(const Replay *replay, const char *name, uint32_t workflow, TaskHistory *history,
                 Error *error);
void task_history_free(TaskHistory *history);
int explain_check_node(const Replay *replay, const char *name, Error *error);

// Tells every step. The story's cluster and workflows are filled in here.
int explain_steps(const Replay *replay, Story story, Error *error);
