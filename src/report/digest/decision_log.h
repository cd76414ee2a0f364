// The controller's findings and actions, counted by kind, with an even sample of each kind.
#pragma once

#include "report/view.h"

typedef struct {
    int64_t time_us;
    bool is_action, has_finding;
    Action action;
    Finding finding; // on its own, or the one that led to the action
} Decision;

typedef struct {
    uint64_t count;
    unsigned halvings; // every (2 ^ halvings)th is kept
    VEC(Decision) kept;
} DecisionLane;

enum {
    LANES_OF_ACTIONS = 16,
    LANES = 64, // the rest are findings
};

// A zeroed log is empty.
typedef struct {
    DecisionLane lanes[LANES];
} DecisionLog;

Decision decision_of_action(int64_t now_us, const Decisions *decisions, size_t action);
// Appends a sentence or two, with the reason.
void decision_describe(const Decision *decision, const RunView *view, Text *text);

void decision_log_add(DecisionLog *log, int64_t now_us, const Decisions *decisions);
// Such as "switch-off" or "bottleneck"; NULL for a kind that this wattflow does not know.
const char *decision_lane_name(size_t lane);
void decision_log_free(DecisionLog *log);
