#include "report/story.h"

#include <string.h>

#include "base/printable.h"
#include "report/attempt.h"

static Subject subject_of(const Story *story, uint32_t workflow, uint32_t task, uint32_t node)
{
    const Workflow *owner = workflow < story->workflow_count ? story->workflows[workflow] : NULL;
    return (Subject){owner && task < owner->graph.task_count ? names_at(&owner->task_names, task) : NULL,
                     node < story->cluster->node_count ? story->cluster->nodes[node].name : NULL};
}

static bool is_wanted(const Story *story, Subject subject)
{
    return (!story->only.task || story->only.task == subject.task) &&
           (!story->only.node || (subject.node && strcmp(story->only.node, subject.node) == 0));
}

// Starts, input sizes and samples come too often to be worth a line. Returns the kind's name, or NULL.
static const char *describe_observation(const Observation *seen, Subject subject, Text *text)
{
    const char *task = subject.task ? subject.task : "A task", *node = subject.node ? subject.node : "A node";
    switch (seen->kind) {
    case OBSERVED_TASK_SKIPPED:
        text_add_format(text, "An earlier run did %s, and nothing that it depends on has changed.", task);
        return "task-skipped";
    case OBSERVED_TASK_ENDED:
        text_add_format(text, "%s ", task);
        attempt_describe_end(seen, text);
        text_add_char(text, '.');
        return "task-ended";
    case OBSERVED_NODE_STATE:
        text_add_format(text, "%s is %s.", node,
                        seen->code <= NODE_ABSENT ? node_state_name(seen->code) : "unknown");
        return "node-state";
    case OBSERVED_NODE_STEP:
        text_add_format(text, "%s runs at frequency step %u.", node, seen->code);
        return "node-step";
    case OBSERVED_STOP:
        text_add(text, "The run was told to stop.");
        return "stop";
    default:
        return NULL;
    }
}

static void tell(const Story *story, StoryLine line, Text *sentence)
{
    line.sentence = text_string(sentence);
    story->tell(story->context, &line);
    sentence->count = 0;
}

// For each finding, whether it led to an action that is wanted. Release it with free().
static bool *find_causes(const Story *story, const Decisions *decisions)
{
    bool *is_cause = NEW(bool, decisions->findings.count);
    for (size_t i = 0; i < decisions->actions.count; i++) {
        const Action *action = &decisions->actions.items[i];
        if (action->finding < decisions->findings.count)
            is_cause[action->finding] |=
                is_wanted(story, subject_of(story, action->workflow, action->task, action->node));
    }
    return is_cause;
}

void story_tell_step(const Story *story, int64_t now_us, const Observations *seen, const Decisions *decisions)
{
    Text sentence = {0};
    for (size_t i = 0; i < seen->count; i++) {
        const Observation *one = &seen->items[i];
        Subject subject = subject_of(story, one->workflow, one->task, one->node);
        if (one->kind > OBSERVED_TASK_ENDED)
            subject.task = NULL;
        const char *kind = is_wanted(story, subject) ? describe_observation(one, subject, &sentence) : NULL;
        if (kind)
            tell(story, (StoryLine){one->time_us, "seen", kind, NULL, subject, NULL}, &sentence);
    }
    bool *is_cause = find_causes(story, decisions);
    for (size_t i = 0; i < decisions->findings.count; i++) {
        const Finding *finding = &decisions->findings.items[i];
        Subject subject = subject_of(story, finding->workflow, finding->task, finding->node);
        if (!finding_name(finding->kind) || !(is_wanted(story, subject) || is_cause[i]))
            continue;
        finding_describe(&sentence, finding, subject);
        tell(story, (StoryLine){now_us, "found", finding_name(finding->kind), NULL, subject, NULL},
             &sentence);
    }
    for (size_t i = 0; i < decisions->actions.count; i++) {
        const Action *action = &decisions->actions.items[i];
        Subject subject = subject_of(story, action->workflow, action->task, action->node);
        if (!action_name(action->kind) || !reason_name(action->reason) || !is_wanted(story, subject))
            continue;
        action_describe(&sentence, action, subject);
        tell(story,
             (StoryLine){now_us, story->is_advice ? "would" : "did", action_name(action->kind),
                         reason_name(action->reason), subject, NULL},
             &sentence);
    }
    free(is_cause);
    vec_free(&sentence);
}

void story_line_to_text(const StoryLine *line, Text *text)
{
    text_add_format(text, "%10.3f s  %-5s  ", us_to_seconds(line->time_us), line->stage);
    text_add_printable(text, line->sentence);
    text_add_char(text, '\n');
}

Json *story_line_to_json(const StoryLine *line)
{
    Json *json = json_new_map();
    json_set(json, "time_s", json_new_number(us_to_seconds(line->time_us)));
    json_set(json, "stage", json_new_text(line->stage));
    json_set(json, "kind", json_new_text(line->kind));
    json_set(json, "reason", json_new_text(line->reason));
    json_set(json, "task", json_new_text(line->subject.task));
    json_set(json, "node", json_new_text(line->subject.node));
    json_set(json, "sentence", json_new_text(line->sentence));
    return json;
}
