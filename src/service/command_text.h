// A task's command as a shell would take it.
#pragma once

#include "model/workflow.h"

// To release with free(). It may hold any bytes, and is empty if the task has no command.
char *command_text(const Task *task);
