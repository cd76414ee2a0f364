// The whole cluster's power over a run.
#pragma once

#include "model/loop/schedule.h"
#include "report/digest/curve.h"
#include "report/view.h"

enum {
    TIMELINE_BINS = 2400
};

// The readings that the controller was given.
typedef struct {
    Curve watts, nodes; // `nodes` counts those that have a reading
    int64_t *latest_us; // for each node
    uint32_t node_count;
} Readings;

Readings readings_create(uint32_t node_count, int64_t length_us);
void readings_observe(Readings *readings, const Observation *seen);
void readings_free(Readings *readings);

typedef struct {
    const RunView *view;
    const Cluster *model; // the run's nodes with their watts; may be NULL
    const ViewAttempts *attempts;
    const Schedule *rests;
    Readings *readings;
} PowerSources;

typedef struct {
    Curve watts;
    double metered_share; // of the run's time, in which the curve is the meters' own
} Power;

// Where every node has a reading, it is their sum. Elsewhere it is the ledger laid out over time: each
// attempt's joules over its span, and idle and boots by the nodes' states. All 0 if the energy is unknown.
Power power_over_time(const PowerSources *sources);
