// Puts a stored run's report together.
#pragma once

#include "report/report.h"

typedef enum {
    SIMULATE_NEVER,
    SIMULATE_IF_QUICK,
    SIMULATE_ALWAYS,
} SimulateWhen;

// NULL unless the run's settings give the watts of just the nodes that it had.
Settings *report_read_model(const RunView *view);
// All but its alternatives. The site is borrowed. Close the report even if this fails.
int report_open(Report *report, const char *name, const Site *site, Error *error);
void report_find_alternatives(Report *report, SimulateWhen when);
void report_close(Report *report);
