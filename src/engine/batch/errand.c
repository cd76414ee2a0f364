#include "engine/batch/errand.h"

#include <poll.h>
#include <stdio.h>

#include "base/system/clock.h"

#define TIMEOUT_US (120 * SECOND_US)
#define PARTING_US (3 * SECOND_US)
#define FIRST_PAUSE_US (SECOND_US / 4)

enum {
    MOST_DOUBLINGS = 5
};

bool errand_is_ready(const Errand *errand)
{
    return !errand_is_running(errand) && clock_steady_us() >= errand->not_before_us;
}

void errand_start(Errand *errand, Tool *tool, const char *input)
{
    snprintf(errand->program, sizeof errand->program, "%s", tool->words.items[tool->program]);
    errand->output.count = 0;
    errand->deadline_us = clock_steady_us() + TIMEOUT_US;
    errand->failed_at_once = child_start(&errand->child, tool->words.items, input, &errand->complaint) < 0;
    tool_free(tool);
}

static ErrandNews back_off(Errand *errand, ErrandNews news)
{
    error_prefix(&errand->complaint, "%s", errand->program);
    uint32_t doublings = errand->failures < MOST_DOUBLINGS ? errand->failures : MOST_DOUBLINGS;
    errand->not_before_us = clock_steady_us() + (FIRST_PAUSE_US << doublings);
    errand->failures++;
    errand->failed_at_once = false;
    return news;
}

ErrandNews errand_finish(Errand *errand)
{
    if (!errand->child.pid)
        return errand->failed_at_once ? back_off(errand, ERRAND_FAILED) : ERRAND_NO_NEWS;
    ReadResult read = READ_SOME;
    struct pollfd output = {errand->child.output_fd, POLLIN, 0};
    while (read == READ_SOME && poll(&output, 1, 0) > 0)
        read = read_before(output.fd, -1, clock_steady_us() + SECOND_US, &errand->output);
    if (read != READ_ENDED && clock_steady_us() < errand->deadline_us)
        return ERRAND_NO_NEWS;
    int result = child_finish(&errand->child, read == READ_ENDED, &errand->complaint);
    text_string(&errand->output);
    if (read != READ_ENDED) {
        error_set(&errand->complaint, ERROR_FAILED, "no answer in %g s", us_to_seconds(TIMEOUT_US));
        return back_off(errand, ERRAND_TIMED_OUT);
    }
    if (result < 0)
        return back_off(errand, ERRAND_FAILED);
    errand->failures = 0;
    return ERRAND_SUCCEEDED;
}

void errand_free(Errand *errand)
{
    int64_t deadline_us = clock_steady_us() + PARTING_US;
    ReadResult read = READ_SOME;
    while (errand->child.pid && read == READ_SOME)
        read = read_before(errand->child.output_fd, -1, deadline_us, &errand->output);
    child_finish(&errand->child, read == READ_ENDED, &errand->complaint);
    vec_free(&errand->output);
}
