// Standard error during a live run: messages above a progress line on a terminal, plain lines elsewhere.
#pragma once

#include <stdbool.h>

#include "report/live/progress.h"

typedef struct {
    bool is_terminal, has_colour, shows_line;
    double next_line_s;
} Console;

// Whether it can be drawn on.
bool console_is_terminal(int fd);
Console console_open(void);
void console_progress(Console *console, const Progress *progress);
// `lines` is safe to print, and ends with a line end.
void console_message(Console *console, bool is_alarm, const char *lines);
void console_clear(Console *console);
