// A table of one machine's watts under synthetic loads.
#pragma once

#include "base/table/reader.h"
#include "format/notes.h"
#include "model/pool/cluster.h"

typedef struct {
    VEC(CurvePoint) points; // ascending from load 0, at least two
    uint32_t threads;       // 0 if the table does not say
    bool is_by_cores;       // it gives busy cores, and the most of them are taken as full load
} LoadCurve;

// Whether the headings give a load, and the first is one of a curve's, where a log would have its time.
bool load_curve_heads(const TableReader *table);
// Release `points` even if this fails.
int load_curve_read(LoadCurve *curve, const char *path, Notes *notes, Error *error);
