// What calibrating found out about one node.
#pragma once

#include "base/containers/vec.h"
#include "model/pool/cluster.h"

typedef struct {
    const char *kind; // "idle", "cpu", "memory" or "disk"
    double cores;
    double mhz; // the frequency limit; 0 as found
    double watts;
    double work_s; // millions of operations or MiB, a second; NAN if unknown
} LoadPoint;

typedef struct {
    uint32_t node;
    VEC(LoadPoint) points;
    const char *source; // how the watts were measured: "by rapl (package)"
} Calibration;

// Adds a point for each load of a curve that ascends from 0, with the mean of that load's watts. Returns
// whether the curve reaches full load.
bool calibration_add_curve(Calibration *calibration, const CurvePoint *curve, size_t count, uint32_t cores);
// The node with the calibration's watts, curve, steps and slowdown in place of its own. The tables live in
// `arena`. The points must include idle and all cores.
Node calibration_apply(const Calibration *calibration, const Node *node, Arena *arena);
