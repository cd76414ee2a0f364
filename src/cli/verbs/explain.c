#include "service/stored/explain.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/printable.h"
#include "cli/verb.h"
#include "report/attempt.h"
#include "report/summary.h"

static const Option options[] = {
    {"task", 0, "NAME", "only this task, with its command and what each attempt used"},
    {"workflow", 0, "N",
     "with --task: in which of the run's workflows, from 0 (default: the first that has it)"},
    {"node", 0, "NAME", "only this node"},
    {"output", 0, NULL, "with --task: print what it printed, on the same two streams"},
    {"attempt", 0, "N", "with --output: of this attempt (default: the last that printed)"},
    {"verify", 0, NULL, "replay the controller, and check that it decides the same"},
    {0},
};

static int print_verification(const Replay *replay, bool as_json, Error *error)
{
    Verification found;
    if (replay_verify(replay, &found, error) < 0)
        return -1;
    const char *run = stored_summary(replay->run)->run, *version = stored_text(replay->run, "wattflow");
    if (as_json) {
        Json *json = json_new_map();
        json_set(json, "run", json_new_text(run));
        json_set(json, "verified", json_new_bool(!found.differs));
        json_set(json, "steps", json_new_integer((int64_t)found.steps));
        json_set(json, "findings", json_new_integer((int64_t)found.findings));
        json_set(json, "actions", json_new_integer((int64_t)found.actions));
        json_set(json, "differs_at_s", json_new_number(found.differs ? us_to_seconds(found.time_us) : NAN));
        print_json(json);
    } else if (found.differs) {
        printf("Run %s does not replay: the decisions differ at step %" PRIu64 ", %.6f s into it.\n%s", run,
               found.steps, us_to_seconds(found.time_us),
               version && strcmp(version, WATTFLOW_VERSION) == 0
                   ? ""
                   : "Another version of wattflow recorded it.\n");
    } else {
        printf("Run %s replays exactly: %" PRIu64 " steps, %" PRIu64 " findings and %" PRIu64 " actions.\n",
               run, found.steps, found.findings, found.actions);
    }
    return found.differs ? ERROR_FAILED : 0;
}

// A pipe gets the very bytes. A terminal gets no control character but line ends.
static void print_kept(FILE *stream, Text *kept)
{
    if (isatty(fileno(stream)))
        print_lines_safely(stream, text_string(kept), kept->count);
    else
        fwrite(text_string(kept), 1, kept->count, stream);
}

static int print_output(const Arguments *arguments, const Replay *replay, const TaskHistory *task,
                        Error *error)
{
    double attempt = 0;
    if (arguments_positive(arguments, "attempt", QUANTITY_COUNT, &attempt, error) < 0)
        return -1;
    // One more than have ended may be under way.
    if (attempt > (double)task->attempts.count + (stored_summary(replay->run)->state == RUN_GOING ||
                                                  stored_summary(replay->run)->state == RUN_DIED))
        return error_set(error, ERROR_INPUT, "the task had no attempt %.0f in this run", attempt);
    Text kept[2] = {0};
    int status = 0;
    for (int i = 0; status == 0 && i < 2; i++)
        status =
            stored_output(replay->run, task->workflow, task->task, (uint32_t)attempt, i + 1, &kept[i], error);
    if (status == 0 && arguments->json) {
        Json *json = json_new_map();
        json_set(json, "stdout", json_new_text(text_string(&kept[0])));
        json_set(json, "stderr", json_new_text(text_string(&kept[1])));
        print_json(json);
    } else if (status == 0 && !task->attempts.count && kept[0].count + kept[1].count == 0 &&
               stored_text(replay->run, "resumes")) {
        print_notice("the task has printed nothing in this run; try %s, which it resumes",
                     stored_text(replay->run, "resumes"));
    } else if (status == 0 && kept[0].count + kept[1].count == 0) {
        print_notice(task->attempts.count ? "the record holds no output of this task; what it sent to "
                                            "files of its own is not copied"
                                          : "the task has printed nothing in this run");
    } else if (status == 0) {
        print_kept(stdout, &kept[0]);
        fflush(stdout);
        print_kept(stderr, &kept[1]);
    }
    vec_free(&kept[0]);
    vec_free(&kept[1]);
    return status;
}

static void print_text_line(void *scratch, const StoryLine *line)
{
    ((Text *)scratch)->count = 0;
    story_line_to_text(line, scratch);
    fputs(text_string(scratch), stdout);
}

static int print_as_text(const Replay *replay, Subject only, const TaskHistory *task, Error *error)
{
    Text text = {0};
    int status =
        explain_steps(replay, (Story){.only = only, .tell = print_text_line, .context = &text}, error);
    text.count = 0;
    if (!replay->settings && !only.task)
        text_add_format(&text, "No controller steered this run, so it has no decisions.%s\n",
                        replay->workflows.count ? " --task NAME shows a task's attempts." : "");
    if (replay->settings || !only.task)
        text_add_char(&text, '\n');
    if (!only.task) {
        summary_to_text(stored_summary(replay->run), &text);
    } else if (*task->command) {
        text_add(&text, "$ ");
        text_add_printable(&text, task->command);
        text_add_char(&text, '\n');
    }
    if (only.task && task->attempts.count == 0)
        text_add(&text, "No attempt has ended in this run.\n");
    for (size_t i = 0; i < task->attempts.count; i++)
        attempt_to_text(&task->attempts.items[i], &text);
    print_text(&text);
    return status;
}

static void print_json_line(void *separator, const StoryLine *line)
{
    Json *json = story_line_to_json(line);
    printf("%s\n%s", *(const char **)separator, json_to_text(json, false));
    *(const char **)separator = ",";
    json_free(json);
}

// The events are printed as they are read, since there may be millions. The other keys follow them.
static int print_as_json(const Replay *replay, Subject only, const TaskHistory *task, Error *error)
{
    const char *separator = "";
    fputs("{\"events\": [", stdout);
    int status =
        explain_steps(replay, (Story){.only = only, .tell = print_json_line, .context = &separator}, error);
    Json *rest = summary_to_json(stored_summary(replay->run));
    if (only.task) {
        json_set(rest, "command", json_new_text(task->command));
        Json *attempts = json_set(rest, "attempts", json_new_list());
        for (size_t i = 0; i < task->attempts.count; i++)
            json_append(attempts, attempt_to_json(&task->attempts.items[i]));
    }
    if (status < 0) {
        json_set(rest, "error", json_new_text(error->message));
        print_error(error);
    }
    printf("],%s\n", json_to_text(rest, true) + strlen("{"));
    json_free(rest);
    return status < 0 ? (int)error->kind : 0;
}

static int find_task(const Arguments *arguments, const Replay *replay, TaskHistory *task, Error *error)
{
    double workflow = NO_INDEX;
    if (arguments_quantity(arguments, "workflow", QUANTITY_COUNT, &workflow, error) < 0 ||
        explain_task(replay, arguments_get(arguments, "task"), (uint32_t)workflow, task, error) < 0)
        return -1;
    if (task->namesakes.count && workflow == NO_INDEX)
        print_notice(
            "%zu workflows have a task of this name, and this is the first; --workflow %u gives the next",
            task->namesakes.count + 1, task->namesakes.items[0]);
    return 0;
}

static int explain(const Arguments *arguments, const Replay *replay, TaskHistory *task, Error *error)
{
    Subject only = {arguments_get(arguments, "task"), arguments_get(arguments, "node")};
    if (!replay->settings && (only.node || arguments_get(arguments, "verify")))
        return error_set(error, ERROR_INPUT, "run %s had no controller, so it holds no decisions",
                         stored_summary(replay->run)->run);
    if (arguments_get(arguments, "verify"))
        return print_verification(replay, arguments->json, error);
    if ((only.task && find_task(arguments, replay, task, error) < 0) ||
        (only.node && explain_check_node(replay, only.node, error) < 0))
        return -1;
    only.task = task->name;
    if (arguments_get(arguments, "output"))
        return print_output(arguments, replay, task, error);
    return (arguments->json ? print_as_json : print_as_text)(replay, only, task, error);
}

static int run(const Arguments *arguments, Error *error)
{
    if (arguments_get(arguments, "output") && !arguments_get(arguments, "task"))
        return error_set(error, ERROR_INPUT, "--output needs --task NAME");
    if (arguments_get(arguments, "workflow") && !arguments_get(arguments, "task"))
        return error_set(error, ERROR_INPUT, "--workflow needs --task NAME");
    if (arguments_get(arguments, "attempt") && !arguments_get(arguments, "output"))
        return error_set(error, ERROR_INPUT, "--attempt needs --output");
    if (arguments_get(arguments, "verify") &&
        (arguments_get(arguments, "task") || arguments_get(arguments, "node")))
        return error_set(error, ERROR_INPUT, "--verify covers the whole run, and takes no --task or --node");
    Replay replay;
    TaskHistory task = {0};
    int status = replay_open(&replay, arguments->operand_count ? arguments->operands[0] : "last", error);
    if (status == 0)
        status = explain(arguments, &replay, &task, error);
    task_history_free(&task);
    replay_close(&replay);
    return status;
}

const Verb verb_explain = {
    .name = "explain",
    .summary = "say what the controller saw in a run, what it did, and why",
    .operands = "[RUN]",
    .most_operands = 1,
    .description = "Tells a stored or live run step by step.\n" RUN_HELP,
    .example = "wattflow explain last --task mAdd_b1",
    .options = {options},
    .run = run,
};
