#include "report/attempt.h"

#include <string.h>

#include "base/printable.h"
#include "base/units.h"

enum {
    SHOWN_LINES = 10,
    SHOWN_COMMAND_BYTES = 2000,
};

const char *outcome_name(Outcome outcome)
{
    static const char *const names[] = {"succeeded", "failed",  "out-of-memory", "lost",
                                        "cancelled", "refused", "aborted"};
    return outcome < COUNT_OF(names) ? names[outcome] : "unknown";
}

void attempt_describe_end(const Observation *end, Text *text)
{
    static const char *const words[] = {[OUTCOME_SUCCEEDED] = "succeeded",
                                        [OUTCOME_OUT_OF_MEMORY] = "ran out of memory",
                                        [OUTCOME_LOST] = "was lost with its node",
                                        [OUTCOME_CANCELLED] = "was cancelled"};
    if (end->code < COUNT_OF(words) && words[end->code])
        text_add(text, words[end->code]);
    else if (end->exit_status < 0 && end->exit_status > -256)
        text_add_format(text, "failed with signal %d (%s)", -end->exit_status, strsignal(-end->exit_status));
    else if (end->exit_status != 0)
        text_add_format(text, "failed with exit status %d", end->exit_status);
    else
        text_add(text, "failed");
}

static void add_last_lines(const char *bytes, size_t length, Text *text)
{
    while (length && (bytes[length - 1] == '\n' || bytes[length - 1] == '\r'))
        length--;
    const char *end = bytes + length, *line = end;
    for (int lines = 0; line > bytes && (line[-1] != '\n' || ++lines < SHOWN_LINES);)
        line--;
    while (line < end) {
        const char *stop = memchr(line, '\n', (size_t)(end - line));
        stop = stop ? stop : end;
        text_add(text, "  | ");
        text_add_printable_bytes(text, line, (size_t)(stop - line) - (stop > line && stop[-1] == '\r'));
        text_add_char(text, '\n');
        line = stop + 1;
    }
}

void failure_to_text(const FailedAttempt *failure, Text *text)
{
    text_add(text, "task ");
    text_add_printable(text, failure->task);
    text_add_char(text, ' ');
    attempt_describe_end(failure->end, text);
    if (failure->attempt > 1)
        text_add_format(text, " in attempt %u", failure->attempt);
    if (failure->missing_output) {
        text_add(text, ": it ended with exit status 0, but did not write ");
        text_add_printable(text, failure->missing_output);
    }
    size_t length = strnlen(failure->command, SHOWN_COMMAND_BYTES);
    text_add(text, "\n  $ ");
    text_add_printable_bytes(text, failure->command, length);
    text_add(text, failure->command[length] ? " ...\n" : "\n");
    add_last_lines(failure->error_tail, failure->error_bytes, text);
}

static void set_exit(Json *json, int status)
{
    json_set(json, "exit_status", status < 0 ? NULL : json_new_integer(status));
    json_set(json, "signal", status < 0 ? json_new_integer(-status) : NULL);
}

Json *failure_to_json(const FailedAttempt *failure)
{
    Json *json = json_new_map();
    json_set(json, "task", json_new_text(failure->task));
    json_set(json, "attempt", json_new_integer(failure->attempt));
    json_set(json, "command", json_new_text(failure->command));
    set_exit(json, failure->end->exit_status);
    json_set(json, "missing_output", json_new_text(failure->missing_output));
    json_set(json, "error_output", json_new_text(failure->error_tail));
    return json;
}

void attempt_to_text(const StoredAttempt *attempt, Text *text)
{
    const Usage *usage = &attempt->end.usage;
    const struct {
        double value;
        Quantity quantity;
        const char *label;
    } figures[] = {
        {usage->cpu_s, QUANTITY_SECONDS, " of CPU"},
        {usage->peak_memory_bytes, QUANTITY_BYTES, " of memory"},
        {usage->read_bytes, QUANTITY_BYTES, " read"},
        {usage->written_bytes, QUANTITY_BYTES, " written"},
        {attempt->energy_j, QUANTITY_JOULES, ""},
    };
    text_add_format(text, "Attempt %u ", attempt->attempt);
    attempt_describe_end(&attempt->end, text);
    text_add_format(
        text, ": %s",
        units_show(us_to_seconds(attempt->end.time_us - attempt->start_us), QUANTITY_SECONDS).text);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (!isnan(figures[i].value))
            text_add_format(text, ", %s%s", units_show(figures[i].value, figures[i].quantity).text,
                            figures[i].label);
    text_add_char(text, '\n');
}

Json *attempt_to_json(const StoredAttempt *attempt)
{
    const Observation *end = &attempt->end;
    Json *json = json_new_map();
    json_set(json, "attempt", json_new_integer(attempt->attempt));
    json_set(json, "outcome", json_new_text(outcome_name(end->code)));
    set_exit(json, end->exit_status);
    json_set(json, "start_s", json_new_number(us_to_seconds(attempt->start_us)));
    json_set(json, "end_s", json_new_number(us_to_seconds(end->time_us)));
    json_set(json, "cpu_s", json_new_number(end->usage.cpu_s));
    json_set(json, "peak_memory_bytes", json_new_number(end->usage.peak_memory_bytes));
    json_set(json, "read_bytes", json_new_number(end->usage.read_bytes));
    json_set(json, "written_bytes", json_new_number(end->usage.written_bytes));
    json_set(json, "energy_j", json_new_number(attempt->energy_j));
    return json;
}
