#include "service/run.h"

#include <stdio.h>

#include "base/printable.h"
#include "cli/choices.h"
#include "cli/console.h"
#include "report/summary.h"

enum {
    MOST_JOBS = 4096,
    MOST_SHOWN = 50, // of failures, and of notices
};

typedef struct {
    Console console;
    Json *failures;
    size_t failure_count, notice_count;
} Teller;

static const Option options[] = {
    {"jobs", 'j', "N", "use N cores (default: all that this process may use)"},
    {"resume", 0, NULL, "run only what earlier runs here left undone or out of date"},
    {"fresh", 0, NULL, "run everything, even over an unfinished run"},
    {0},
};

static void show_progress(void *context, const Progress *progress)
{
    console_progress(&((Teller *)context)->console, progress);
}

static void show_notice(void *context, const char *sentence)
{
    Teller *teller = context;
    if (teller->notice_count++ > MOST_SHOWN)
        return;
    Text line = {0};
    text_add_printable(&line, teller->notice_count > MOST_SHOWN ? "further notices are not shown" : sentence);
    text_add_char(&line, '\n');
    console_message(&teller->console, false, text_string(&line));
    vec_free(&line);
}

static void show_failure(void *context, const FailedAttempt *failure)
{
    Teller *teller = context;
    if (teller->failure_count == MOST_SHOWN)
        console_message(&teller->console, true,
                        "further failures are not shown; 'wattflow explain' has them all\n");
    if (teller->failure_count++ >= MOST_SHOWN)
        return;
    json_append(teller->failures, failure_to_json(failure));
    Text lines = {0};
    failure_to_text(failure, &lines);
    console_message(&teller->console, true, text_string(&lines));
    vec_free(&lines);
}

static int read_request(const Arguments *arguments, RunRequest *request, Error *error)
{
    bool resume = arguments_get(arguments, "resume"), fresh = arguments_get(arguments, "fresh");
    double jobs = 0;
    if (resume && fresh)
        return error_set(error, ERROR_INPUT, "--resume cannot go with --fresh");
    if (choices_from_arguments(&request->choices, arguments, error) < 0 ||
        arguments_positive(arguments, "jobs", QUANTITY_COUNT, &jobs, error) < 0)
        return -1;
    if (jobs > MOST_JOBS)
        return error_set(error, ERROR_INPUT, "--jobs is at most %d", MOST_JOBS);
    request->path = arguments->operands[0];
    request->jobs = (uint32_t)jobs;
    request->mode = resume ? START_RESUMING : fresh ? START_AFRESH : START_IF_FINISHED;
    return 0;
}

static void print_summary(const Summary *summary)
{
    Text text = {0};
    summary_to_text(summary, &text);
    if (summary->state != RUN_SUCCEEDED)
        text_add(&text, "Next    add --resume to continue, or --fresh to start over\n");
    fputs(text_string(&text), stdout);
    vec_free(&text);
}

static int run(const Arguments *arguments, Error *error)
{
    Teller teller = {.console = console_open()};
    RunRequest request = {.listener = {show_progress, show_notice, show_failure, &teller}};
    if (read_request(arguments, &request, error) < 0)
        return -1;
    teller.failures = json_new_list();
    RunResult result;
    int status = run_workflow(&request, &result, error);
    console_clear(&teller.console);
    if (status == 0 && arguments->json) {
        Json *document = summary_to_json(&result.summary);
        json_set(document, "failures", teller.failures);
        print_json(document);
    } else {
        json_free(teller.failures);
        if (status == 0)
            print_summary(&result.summary);
    }
    if (status == 0 && result.summary.state != RUN_SUCCEEDED)
        status = result.signal ? 128 + result.signal : ERROR_FAILED;
    arena_free(&result.arena);
    return status;
}

const Verb verb_run = {
    .name = "run",
    .summary = "run a workflow on this machine, and see what it cost",
    .operands = "WORKFLOW",
    .least_operands = 1,
    .most_operands = 1,
    .description =
        "Checks the workflow, then runs it in the folder of its file and keeps a record. It goes on\n"
        "with what does not depend on a failure. After a failure, Ctrl-C or a crash, --resume continues.",
    .example = "wattflow run montage.dag -j 8",
    .options = {options, goal_options, controller_options},
    .run = run,
};
