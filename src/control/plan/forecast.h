// Plays a plan out in one future.
#pragma once

#include "control/bills.h"
#include "control/plan/uptime.h"

typedef struct {
    double end_s; // infinite if the plan cannot finish the work
    double joules;
    const Uptime *nodes; // valid until the next forecast
    size_t effort;
    const Part *parts; // by stake, and valid as long
} Forecast;

typedef struct Forecaster Forecaster;

Forecaster *forecaster_create(const Outlook *outlook);
void forecaster_destroy(Forecaster *forecaster);
// With `rescue`, the plan is given up once this future could have been recognised, and nodes are woken for
// any queue.
Forecast forecast(Forecaster *forecaster, const Plan *plan, const Future *future, bool rescue);

// The time that a task's path may reach before the task is urgent.
double forecast_target_s(const Outlook *outlook, const Plan *plan, const Future *future);
// Sets a host up as the plan says, but for its window.
void host_follow_plan(Host *host, const Plan *plan);

// stages.c: the same for a graph that is too large to play out task by task.
Forecast stages_forecast(const Outlook *outlook, const Plan *plan, const Future *future, Uptime *nodes,
                         Part *parts);
// Sets the future's `stock_s` and `stock_j`.
void stages_stock(const Outlook *outlook, Future *future);
size_t stages_effort(const Outlook *outlook);
