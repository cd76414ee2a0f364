// All that a report works out from a run's record.
#pragma once

#include "report/digest/component_sums.h"
#include "report/digest/critical_path.h"
#include "report/digest/decision_log.h"
#include "report/digest/kinds.h"
#include "report/digest/power.h"

typedef struct {
    double busy_core_s, off_s;
    uint32_t attempts, boots;
} NodeUse;

typedef struct {
    const RunView *view;
    int64_t length_us;     // of the time axis; at least 1
    ViewAttempts attempts; // the unfinished too
    Schedule rests;        // as in Present
    KindTotals kinds;
    NodeUse *nodes;
    ComponentSums components;
    CriticalPath path;
    DecisionLog decisions;
    Power power;
    double wasted_j;
    uint32_t wasted_attempts;
} Digest;

// `model` has the run's nodes with their watts, and may be NULL. Release the digest even if this fails.
int digest_make(Digest *digest, const RunView *view, const Cluster *model, Error *error);
void digest_free(Digest *digest);
