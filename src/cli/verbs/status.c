#include "report/live/status.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "cli/console.h"
#include "cli/verb.h"
#include "record/store.h"

enum {
    USUAL_ROWS = 12
};

static const Option options[] = {
    {"watch", 'w', NULL, "redraw it until the run ends"},
    {"interval", 0, "TIME", "with --watch: how often (default: 1s)"},
    {0},
};

// The newest live run, or else the newest. `run` stays NULL if none is stored.
static int pick_run(Status *status, Arena *arena, Error *error)
{
    Summaries runs = {0};
    int result = store_list(SIZE_MAX, arena, &runs, error);
    size_t live = 0;
    for (size_t i = 0; i < runs.count; i++) {
        live += runs.items[i].state == RUN_GOING;
        if (runs.items[i].state == RUN_GOING || !live)
            status->summary = runs.items[i];
    }
    status->other_live_runs = live ? live - 1 : 0;
    vec_free(&runs);
    return result;
}

static size_t count_lines(Text *text)
{
    size_t lines = 0;
    for (const char *at = text_string(text); (at = strchr(at, '\n')); at++)
        lines++;
    return lines;
}

// Its tables shrink to fit. Long lines are cut by the terminal, and no mode is left on for Ctrl-C to strand.
static void draw(const Status *status, Text *text)
{
    struct winsize size;
    size_t height = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row ? size.ws_row : 24;
    for (size_t rows = MOST_GLANCED; rows > 0 && (text->count == 0 || count_lines(text) >= height); rows--) {
        text->count = 0;
        status_to_text(status, rows, text);
    }
    Text screen = {0};
    text_add(&screen, "\033[H\033[?7l");
    const char *line = text_string(text);
    for (const char *end; --height > 0 && (end = strchr(line, '\n')); line = end + 1)
        text_add_format(&screen, "\033[K%.*s\n", (int)(end - line), line);
    text_add(&screen, "\033[J\033[?7h");
    print_text(&screen);
}

static void show(Status status, bool as_json, bool redraws)
{
    Glance glance = {0};
    bool may_have_one = status.summary.state == RUN_GOING || status.summary.state == RUN_DIED;
    status.glance = may_have_one && glance_read(&glance, status.summary.run) ? &glance : NULL;
    status.now_unix_us = clock_unix_us();
    Text text = {0};
    if (as_json) {
        print_json(status_to_json(&status));
    } else if (redraws) {
        draw(&status, &text);
    } else {
        status_to_text(&status, USUAL_ROWS, &text);
        fputs(text_string(&text), stdout);
    }
    vec_free(&text);
    glance_free(&glance);
}

static int watch(const Summary *first, double interval_s, Error *error)
{
    bool redraws = console_is_terminal(STDOUT_FILENO), is_going = first->state == RUN_GOING;
    show((Status){.summary = *first}, false, redraws && is_going);
    int result = 0;
    while (result == 0 && is_going && fflush(stdout) == 0) {
        struct timespec pause = clock_timespec(us_from_seconds(interval_s));
        nanosleep(&pause, NULL);
        Arena arena = {0};
        Status status = {0};
        result = store_summary(first->run, &arena, &status.summary, error);
        if (result == 0) {
            fputs(redraws ? "" : "\n", stdout);
            show(status, false, redraws);
        }
        is_going = status.summary.state == RUN_GOING;
        arena_free(&arena);
    }
    return result;
}

static int run(const Arguments *arguments, Error *error)
{
    bool watches = arguments_get(arguments, "watch");
    double interval_s = 1;
    if (watches && arguments->json)
        return error_set(error, ERROR_INPUT, "--json prints one document, so it cannot go with --watch");
    if (!watches && arguments_get(arguments, "interval"))
        return error_set(error, ERROR_INPUT, "--interval needs --watch");
    if (arguments_positive(arguments, "interval", QUANTITY_SECONDS, &interval_s, error) < 0)
        return -1;
    Arena arena = {0};
    Status status = {0};
    int result = arguments->operand_count ? 0 : pick_run(&status, &arena, error);
    const char *name = status.summary.run ? status.summary.run : "last";
    if (result == 0)
        result = store_summary(arguments->operand_count ? arguments->operands[0] : name, &arena,
                               &status.summary, error);
    if (result == 0 && watches)
        result = watch(&status.summary, interval_s, error);
    else if (result == 0)
        show(status, arguments->json, false);
    arena_free(&arena);
    return result;
}

const Verb verb_status = {
    .name = "status",
    .summary = "show how a live run stands",
    .operands = "[RUN]",
    .most_operands = 1,
    .description =
        "Shows a run's progress, power, nodes, running tasks and latest decisions, from any terminal. The\n"
        "default is the newest live run, or else the last. It never holds the run up.",
    .example = "wattflow status --watch",
    .options = {options},
    .run = run,
};
