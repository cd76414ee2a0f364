// Forecasts the stock schedule, which --slowdown and --save are measured against: from the start, with every
// node on.
#pragma once

#include "control/bills.h"
#include "control/plan/outlook.h"

typedef struct Stock Stock;

Stock *stock_create(const Knowledge *knowledge, uint32_t task_count);
void stock_destroy(Stock *stock);
// Sets the future's `stock_s` and `stock_j`. `work` is for each task of each workflow in turn; NAN if it runs
// nothing. `parts` may be NULL, and is for each workflow from the oldest on.
void stock_forecast(Stock *stock, const float *work, Future *future, Part *parts);
