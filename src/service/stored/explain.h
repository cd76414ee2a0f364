// What a stored run did, and why.
#pragma once

#include "report/story.h"
#include "service/stored/replay.h"

typedef struct {
    uint32_t workflow, task;
    char *command;
    StoredAttempts attempts;
} TaskHistory;

// Each of these fails for an unknown name, and suggests the nearest. Release the history even then.
int explain_task(const Replay *replay, const char *name, TaskHistory *history, Error *error);
void task_history_free(TaskHistory *history);
int explain_check_node(const Replay *replay, const char *name, Error *error);

// Tells every step. The story's cluster and workflows are filled in here.
int explain_steps(const Replay *replay, Story story, Error *error);
