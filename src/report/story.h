// A step of the controller in sentences: what was seen, what was found, and what was done and why.
#pragma once

#include "base/json/json.h"
#include "model/loop/observation.h"
#include "model/loop/reasons.h"
#include "model/pool/cluster.h"
#include "model/workflow/workflow.h"

typedef struct {
    int64_t time_us;
    const char *stage;  // "seen", "found", and "did" or "would"
    const char *kind;   // such as "task-ended", "bottleneck" or "switch-off"
    const char *reason; // of an action; else NULL
    Subject subject;
    const char *sentence;
} StoryLine;

typedef struct {
    const Cluster *cluster;
    const Workflow *const *workflows;
    size_t workflow_count;
    // Where a name is given, only what concerns it is told. Workflows may share a task's name, so that is the
    // very text that its own workflow holds.
    Subject only;
    bool is_advice; // no action was carried out
    void (*tell)(void *context, const StoryLine *line);
    void *context;
} Story;

void story_tell_step(const Story *story, int64_t now_us, const Observations *seen,
                     const Decisions *decisions);
// One line that is safe to print.
void story_line_to_text(const StoryLine *line, Text *text);
Json *story_line_to_json(const StoryLine *line);
