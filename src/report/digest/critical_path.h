// The chain of dependent tasks whose last attempts took longest in all.
#pragma once

#include "report/view.h"

typedef struct {
    Indices attempts; // first to last
    double seconds;   // that they ran; NAN if the order is unknown
} CriticalPath;

CriticalPath critical_path_find(const RunView *view, const ViewAttempts *attempts);
