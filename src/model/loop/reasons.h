// Findings and actions in words.
#pragma once

#include "base/text.h"
#include "model/loop/decision.h"

// The names that a sentence needs; NULL where it is about no task or node.
typedef struct {
    const char *task, *node;
} Subject;

// Short names for JSON, SQL and options, such as "node-late". NULL past the last.
const char *finding_name(uint32_t kind);
const char *action_name(uint32_t kind);
const char *reason_name(uint32_t reason);

// Each adds one sentence, with its full stop.
void finding_describe(Text *text, const Finding *finding, Subject subject);
void action_describe(Text *text, const Action *action, Subject subject);
// Only what follows "because", for a reason that has a name.
void reason_describe(Text *text, const Action *action);
