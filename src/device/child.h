// A helper program whose output is read with a time limit. It gets a process group of its own, so that Ctrl-C
// does not end it before its last reading.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/text.h"

typedef struct {
    pid_t pid; // 0 if none runs
    int output_fd;
    int errors_fd; // a file in memory
    int tie_fd;    // -1 unless it is tied
} Child;

typedef enum {
    READ_SOME,
    READ_ENDED,
    READ_LATE, // the deadline passed, or `stop_fd` became readable
} ReadResult;

// `input` (may be NULL) is its standard input, which is the way to hand it a secret.
int child_start(Child *child, const char *const *argv, const char *input, Error *error);
// The same with no input, and the kernel kills its process group if this process dies first.
int child_start_tied(Child *child, const char *const *argv, Error *error);
// Ends its process group. Fails, quoting its error output, unless it had exited with status 0.
int child_finish(Child *child, bool output_ended, Error *error);
// The start of what it has written to its error output so far; "" if none runs.
void child_peek_errors(const Child *child, char *text, size_t size);
// Waits for `fd`, and appends what one read gives. `stop_fd` may be -1. The deadline is on the steady clock.
ReadResult read_before(int fd, int stop_fd, int64_t deadline_us, Text *into);
// Starts it, collects its output, and finishes it.
int child_run(const char *const *argv, const char *input, int stop_fd, double timeout_s, Text *output,
              Error *error);
