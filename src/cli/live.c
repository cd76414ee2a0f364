#include "cli/live.h"

#include <stdio.h>
#include <string.h>

#include "base/printable.h"
#include "cli/console.h"
#include "report/summary.h"
#include "report/tenants.h"
#include "service/run/detach.h"

enum {
    MOST_SHOWN = 50, // of failures, and of notices
};

typedef struct {
    Console console;
    Json *failures;
    size_t failure_count, notice_count;
    Text last_notice;
    Detachment *detachment; // or NULL
} Teller;

const Option live_options[] = {
    {"advise", 0, NULL, "run as without wattflow, and only record what it would have changed"},
    {"detach", 0, NULL, "go on in the background, even after a logout, until done or 'wattflow stop'"},
    {"outage-limit", 0, "TIME", "end if the batch system's queue is away for this long (default 1h)"},
    {0},
};

static void show_progress(void *context, const Progress *progress)
{
    console_progress(&((Teller *)context)->console, progress);
}

static void show_notice(void *context, const char *sentence)
{
    Teller *teller = context;
    if (strcmp(sentence, text_string(&teller->last_notice)) == 0)
        return;
    teller->last_notice.count = 0;
    text_add(&teller->last_notice, sentence);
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

static void note_beginning(void *context, const char *run_id, const char *run_folder)
{
    Teller *teller = context;
    if (teller->detachment)
        detach_report_begun(teller->detachment, run_id, run_folder);
}

static void print_summary(const RunResult *result, bool is_steered)
{
    const Summary *summary = &result->summary;
    Text text = {0};
    summary_to_text(summary, &text);
    if (summary->state == RUN_SUCCEEDED && !summary->goal_met)
        miss_to_text(summary, result->allowed, result->broke_cap, &text);
    tenants_to_text(&result->tenants, &summary->energy, &text);
    if (summary->state != RUN_SUCCEEDED)
        text_add(&text, is_steered ? "Next    steer it again to continue\n"
                                   : "Next    add --resume to continue, or --fresh to start over\n");
    else if (summary->done > summary->skipped)
        text_add(&text, NEXT_IS_THE_REPORT);
    print_text(&text);
}

static int perform(RunRequest *request, bool as_json, Detachment *detachment, Error *error)
{
    Teller teller = {.console = console_open(), .failures = json_new_list(), .detachment = detachment};
    request->listener = (RunListener){show_progress, show_notice, show_failure, note_beginning, &teller};
    RunResult result;
    int status = run_workflow(request, &result, error);
    request->listener = (RunListener){0};
    console_clear(&teller.console);
    if (status == 0 && as_json) {
        Json *document = summary_to_json(&result.summary);
        start_to_json(&result.start, document);
        tenants_to_json(&result.tenants, &result.summary.energy, SIZE_MAX, document);
        json_set(document, "failures", teller.failures);
        json_set(document, "nodes_restored", json_new_bool(!*result.unrestored.message));
        print_json(document);
    } else {
        json_free(teller.failures);
        if (status == 0)
            print_summary(&result, request->dagman_options);
    }
    if (*result.unrestored.message) {
        teller.notice_count = 0;
        show_notice(&teller, result.unrestored.message);
    }
    if (status == 0 && (result.summary.state != RUN_SUCCEEDED || *result.unrestored.message))
        status = result.signal ? 128 + result.signal : ERROR_FAILED;
    vec_free(&teller.last_notice);
    tenants_free(&result.tenants);
    arena_free(&result.arena);
    return status;
}

static void print_receipt(const char *run_id, bool as_json)
{
    if (!as_json) {
        printf("Run     %s goes on in the background\nNext    'wattflow status --watch' follows it, and "
               "'wattflow stop %s' ends it\n",
               run_id, run_id);
        return;
    }
    Json *document = json_new_map();
    json_set(document, "run", json_new_text(run_id));
    json_set(document, "state", json_new_text(run_state_name(RUN_GOING)));
    print_json(document);
}

static int perform_detached(RunRequest *request, bool as_json, Error *error)
{
    Detachment detachment;
    int status = detach(&detachment, error);
    if (detachment.is_child) {
        status = perform(request, as_json, &detachment, error);
        if (status < 0 && detachment.report_fd >= 0) {
            detach_report_failure(&detachment, error);
            status = (int)error->kind;
        }
    } else {
        fputs(text_string(&detachment.said), stderr);
        if (status == 0)
            print_receipt(detachment.run_id, as_json);
    }
    detach_free(&detachment);
    return status;
}

int live_perform(const Arguments *arguments, RunRequest *request, Error *error)
{
    if (choices_from_arguments(&request->choices, arguments, error) < 0 ||
        arguments_positive(arguments, "outage-limit", QUANTITY_SECONDS, &request->outage_limit_s, error) < 0)
        return -1;
    request->path = arguments->operand_count == 1 || request->dagman_options
                        ? arguments->operands[0]
                        : arguments_get(arguments, "workflows");
    request->advises = arguments_get(arguments, "advise");
    return arguments_get(arguments, "detach") ? perform_detached(request, arguments->json, error)
                                              : perform(request, arguments->json, NULL, error);
}
