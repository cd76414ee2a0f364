#include "cli/console.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define LEAST_LINE_GAP_S 5.0
#define MOST_LINE_GAP_S 600.0

bool console_is_terminal(int fd)
{
    const char *term = getenv("TERM");
    return isatty(fd) && !(term && strcmp(term, "dumb") == 0);
}

Console console_open(void)
{
    const char *no_colour = getenv("NO_COLOR");
    bool is_terminal = console_is_terminal(STDERR_FILENO);
    return (Console){.is_terminal = is_terminal,
                     .has_colour = is_terminal && !(no_colour && *no_colour),
                     .next_line_s = LEAST_LINE_GAP_S};
}

static int terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col : 80;
}

// Blanks need no escape codes. The last column stays free, so that the line does not wrap.
static void draw_line(const char *line)
{
    int width = terminal_columns() - 1;
    fprintf(stderr, "\r%-*.*s\r", width, width, line);
}

// A run that was put in the background must not draw over the shell.
static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

void console_progress(Console *console, const Progress *progress)
{
    double now_s = progress->summary->makespan_s;
    if (console->is_terminal ? is_in_background() : now_s < console->next_line_s)
        return;
    Text line = {0};
    progress_to_text(progress, &line);
    if (console->is_terminal)
        draw_line(text_string(&line));
    else
        fprintf(stderr, "wattflow: %s\n", text_string(&line));
    console->shows_line = console->is_terminal;
    console->next_line_s = now_s + fmin(fmax(now_s / 10, LEAST_LINE_GAP_S), MOST_LINE_GAP_S);
    vec_free(&line);
}

void console_clear(Console *console)
{
    if (console->shows_line)
        draw_line("");
    console->shows_line = false;
}

void console_message(Console *console, bool is_alarm, const char *lines)
{
    console_clear(console);
    fprintf(stderr, "%s %s",
            is_alarm && console->has_colour ? "\033[1;31mwattflow:\033[0m" : "wattflow:", lines);
}
