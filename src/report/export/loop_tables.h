// The controller's four steps, unpacked from the record's table `steps`.
#pragma once

#include "report/export/sheet.h"
#include "report/view.h"

typedef int TableWriter(const RunView *view, Sheet *sheet, Error *error);

// What was observed, what was found, what was asked for and why, and what came of each request.
TableWriter export_monitor, export_analyse, export_plan, export_execute;
