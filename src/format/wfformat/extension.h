// What wattflow adds to WfFormat, so that a workflow that it has converted reads back the same.
#pragma once

#include "base/json/stream.h"
#include "format/command.h"

// The schema allows few characters in an id, so each other byte is written as # and two hexadecimal digits.
// `is_file` allows / and : too.
void id_encode(Text *text, const char *name, bool is_file);
// Valid until `scratch` changes.
const char *id_decode(Text *scratch, const char *id);

// The "wattflow" map of a task's execution.
typedef struct {
    const TaskSetting *setting; // NULL for the defaults
    double retries, priority;   // NAN if not given
    bool lacks_runtime;
} Extension;

// Writes the key and its map after a comma, or nothing for a task that needs none.
void extension_write(Text *text, const Workflow *workflow, uint32_t task);
// `last` is the setting of the task before, whose environment is used again if this one is the same.
Extension extension_read(JsonStream *json, Workflow *workflow, const TaskSetting *last);
