// How an attempt went, in words and as JSON.
#pragma once

#include "base/json/json.h"
#include "base/text.h"
#include "record/store.h"

typedef struct {
    const char *task, *command;
    const Observation *end;
    uint32_t attempt;
    const char *missing_output; // NULL unless that is why it failed
    const char *error_tail;     // the last bytes of its error output, and a NUL
    size_t error_bytes;
} FailedAttempt;

// Such as "out-of-memory".
const char *outcome_name(Outcome outcome);
// Appends words such as "failed with exit status 3".
void attempt_describe_end(const Observation *end, Text *text);

// A few lines that are safe to print: the task, its command, how it ended, and its last errors.
void failure_to_text(const FailedAttempt *failure, Text *text);
Json *failure_to_json(const FailedAttempt *failure);

// One line: its outcome, time, CPU, memory, bytes and energy.
void attempt_to_text(const StoredAttempt *attempt, Text *text);
Json *attempt_to_json(const StoredAttempt *attempt);
