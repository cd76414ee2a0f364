// What happens around each attempt on any engine: its files are readied, and its start and end are noted.
#include <unistd.h>

#include "base/paths.h"
#include "base/system/clock.h"
#include "format/command.h"
#include "record/learned.h"
#include "service/resume/clues.h"
#include "service/run/live.h"

enum {
    TAIL_BYTES = 4096
};

Underway *underway_of(const Live *live, uint32_t workflow, uint32_t task)
{
    return &live->underway.items[live->flows.items[workflow].underway_at[task]];
}

static Underway *open_underway(Live *live, const Action *action)
{
    if (live->unused_underway.count == 0) {
        vec_push(&live->unused_underway, (uint32_t)live->underway.count);
        vec_push(&live->underway, (Underway){0});
    }
    live->flows.items[action->workflow].underway_at[action->task] =
        live->unused_underway.items[--live->unused_underway.count];
    Underway *attempt = underway_of(live, action->workflow, action->task);
    attempt->number = action->attempt;
    attempt->action = *action;
    nodes_note_start(live, action);
    attempt->error_tail.count = 0;
    return attempt;
}

uint64_t attempt_input_print(Flow *flow, uint32_t task, double *bytes)
{
    const Lists *inputs = &flow->workflow->inputs;
    uint64_t print = 0;
    for (uint32_t i = inputs->start[task]; i < inputs->start[task + 1]; i++) {
        uint32_t file = inputs->items[i];
        uint64_t stamp = flow_stamp(flow, file, bytes);
        print += flow->writers[file] == task ? 0 : flow_input_print(flow, file, stamp);
    }
    return print;
}

static uint64_t stamp_inputs(Live *live, Flow *flow, const Action *action)
{
    double bytes = 0;
    uint64_t print = attempt_input_print(flow, action->task, &bytes);
    if (bytes > 0)
        vec_push(&live->unreported, (Observation){.time_us = live->now_us,
                                                  .kind = OBSERVED_TASK_INPUTS,
                                                  .workflow = action->workflow,
                                                  .task = action->task,
                                                  .node = NO_INDEX,
                                                  .usage = {NAN, NAN, bytes, NAN}});
    return print;
}

// Returns the name of one that is missing, or NULL.
static const char *stamp_outputs(Flow *flow, uint32_t task, Stamps *stamps)
{
    const Lists *outputs = &flow->workflow->outputs;
    const char *missing = NULL;
    stamps->count = 0;
    for (uint32_t i = outputs->start[task]; i < outputs->start[task + 1]; i++) {
        vec_push(stamps, flow_stamp(flow, outputs->items[i], NULL));
        if (stamps->items[stamps->count - 1] == STAMP_ABSENT && !missing)
            missing = names_at(&flow->workflow->file_names, outputs->items[i]);
    }
    return missing;
}

static void add_checkpoint(Live *live, Underway *attempt, CheckpointState state, const Stamps *stamps)
{
    // A subflow writes nothing of its own that would need to be undone.
    bool is_subflow =
        live->flows.items[attempt->action.workflow].workflow->graph.needs[attempt->action.task].role ==
        ROLE_SUBFLOW;
    attempt->checkpoint.state = is_subflow && state == CHECKPOINT_CUT_SHORT ? CHECKPOINT_FAILED : state;
    attempt->checkpoint.stamps = stamps->items;
    attempt->checkpoint.stamp_count = (uint32_t)stamps->count;
    checkpoints_add(live->checkpoints, &attempt->checkpoint);
}

int attempt_prepare(Live *live, const Action *action, Error *error)
{
    Flow *flow = &live->flows.items[action->workflow].flow;
    Underway *attempt = open_underway(live, action);
    uint64_t key = flow_key(flow, action->task);
    if (aside_outputs(&live->aside, flow, action->task, live->checkpoints, &attempt->replaced, error) < 0)
        return -1;
    stamp_outputs(flow, action->task, &attempt->stamps);
    if (attempt->stamps.count == 0)
        clues_note_files(flow, action->task, &attempt->stamps);
    attempt->checkpoint = (Checkpoint){.key = key,
                                       .command = flow_command(flow, action->task),
                                       .inputs = stamp_inputs(live, flow, action),
                                       .start_unix_us = clock_unix_us()};
    add_checkpoint(live, attempt, CHECKPOINT_CUT_SHORT, &attempt->stamps);
    return 0;
}

void attempt_adopt(Live *live, uint32_t workflow, uint32_t task)
{
    Underway *attempt = open_underway(
        live,
        &(Action){.kind = ACTION_RUN, .workflow = workflow, .task = task, .node = NO_INDEX, .attempt = 1});
    attempt->checkpoint =
        *checkpoints_adopt(live->checkpoints, flow_key(&live->flows.items[workflow].flow, task));
    attempt->stamps.count = 0;
    for (uint32_t i = 0; i < attempt->checkpoint.stamp_count; i++)
        vec_push(&attempt->stamps, attempt->checkpoint.stamps[i]);
}

static void keep_tail(Text *tail, const char *bytes, size_t length)
{
    text_add_bytes(tail, bytes, length);
    if (tail->count > TAIL_BYTES) {
        memmove(tail->items, tail->items + tail->count - TAIL_BYTES, TAIL_BYTES);
        tail->count = TAIL_BYTES;
    }
}

int attempt_keep_output(void *context, uint32_t workflow, uint32_t task, int stream, const char *bytes,
                        size_t length, Error *error)
{
    Live *live = context;
    if (stream == STREAM_WRAPPER) {
        metering_keep_report(live->metering, workflow, task, bytes, length);
        return 0;
    }
    if (stream == STDERR_FILENO)
        keep_tail(&underway_of(live, workflow, task)->error_tail, bytes, length);
    return record_output(live->record, &(TaskOutput){workflow, task, stream, bytes, length}, error);
}

// For a task whose workflow sends its errors to a file.
static void read_error_file(const Flow *flow, const TaskSetting *setting, Text *tail)
{
    Text path = {0};
    struct stat status;
    int fd = flow_open_regular(flow, path_join(&path, setting->folder, setting->stderr_path), &status);
    vec_free(&path);
    if (fd < 0)
        return;
    char end[TAIL_BYTES];
    ssize_t length =
        pread(fd, end, sizeof end, status.st_size > TAIL_BYTES ? status.st_size - TAIL_BYTES : 0);
    keep_tail(tail, end, length > 0 ? (size_t)length : 0);
    close(fd);
}

static void tell_failure(Live *live, Underway *attempt, const Observation *end, const char *missing)
{
    const Flow *flow = &live->flows.items[end->workflow].flow;
    const TaskSetting *setting = flow->workflow->tasks[end->task].setting;
    if (setting && setting->stderr_path && attempt->error_tail.count == 0)
        read_error_file(flow, setting, &attempt->error_tail);
    char *command = command_text(&flow->workflow->tasks[end->task]);
    FailedAttempt failure = {
        .task = names_at(&flow->workflow->task_names, end->task),
        .command = command,
        .end = end,
        .attempt = attempt->number,
        .missing_output = missing,
        .error_tail = text_string(&attempt->error_tail),
        .error_bytes = attempt->error_tail.count,
    };
    live->request->listener.failure(live->request->listener.context, &failure);
    free(command);
}

static void settle_replaced(Live *live, Underway *attempt, bool succeeded)
{
    for (size_t i = 0; i < attempt->replaced.count; i++) {
        if (succeeded)
            unlink(attempt->replaced.items[i]);
        else
            aside_notify(&live->aside, "an earlier run's output is kept as %s", attempt->replaced.items[i]);
        free(attempt->replaced.items[i]);
    }
    attempt->replaced.count = 0;
}

// GNU make lets a rule leave its target unmade, and Makefiles rely on that.
static bool must_write_outputs(const Workflow *workflow)
{
    return strcmp(workflow->format, "make") != 0;
}

void attempt_conclude(Live *live, Observation *end)
{
    LiveFlow *owner = &live->flows.items[end->workflow];
    Underway *attempt = underway_of(live, end->workflow, end->task);
    Stamps written = {0};
    const char *missing =
        end->code == OUTCOME_SUCCEEDED ? stamp_outputs(&owner->flow, end->task, &written) : NULL;
    if (missing && must_write_outputs(owner->workflow))
        end->code = OUTCOME_FAILED;
    attempt->checkpoint.end_unix_us = clock_unix_us();
    if (end->code == OUTCOME_SUCCEEDED) {
        add_checkpoint(live, attempt, CHECKPOINT_SUCCEEDED, &written);
        if (!owner->has_timings)
            learned_note(owner->workflow, end->workflow, &live->settings->cluster, record_id(live->record));
        owner->has_timings = true;
        if (owner->success_us)
            owner->success_us[end->task] = attempt->checkpoint.start_unix_us;
    } else if (end->code == OUTCOME_CANCELLED) {
        add_checkpoint(live, attempt, CHECKPOINT_CUT_SHORT, &attempt->stamps);
    } else {
        add_checkpoint(live, attempt, CHECKPOINT_FAILED, &attempt->stamps);
        tell_failure(live, attempt, end, missing);
    }
    settle_replaced(live, attempt, end->code == OUTCOME_SUCCEEDED);
    nodes_judge(live, end);
    vec_push(&live->unused_underway, owner->underway_at[end->task]);
    vec_free(&written);
}

void attempts_free(Live *live)
{
    for (size_t i = 0; i < live->underway.count; i++) {
        Underway *attempt = &live->underway.items[i];
        settle_replaced(live, attempt, false);
        vec_free(&attempt->replaced);
        vec_free(&attempt->stamps);
        vec_free(&attempt->error_tail);
    }
    vec_free(&live->underway);
    vec_free(&live->unused_underway);
}
