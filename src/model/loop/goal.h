// What the user wants of a run. With nothing stated: the least energy within DEFAULT_SLOWDOWN.
#pragma once

#include <math.h>
#include <stdbool.h>

#define DEFAULT_SLOWDOWN 0.05

// NAN stands for "not stated". Stated parts combine.
typedef struct {
    double deadline_s; // from the workflow's arrival
    double slowdown;   // at most this much longer than the stock schedule; 0.05 is 5%
    double budget_j;   // as fast as this much energy allows
    double save;       // as fast as saving this share of the stock schedule's energy allows
    double power_cap_w;
    double max_nodes; // the most nodes in use at once
    bool fastest;
} Goal;

#define GOAL_UNSTATED ((Goal){NAN, NAN, NAN, NAN, NAN, NAN, false})
