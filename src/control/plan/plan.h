// A plan says when each node takes work, how it is set up, and how choosy dispatch is.
#pragma once

#include <math.h>

#include "control/pool.h"

// A node takes tasks from `from_s` on, if they should end by `until_s`. Outside that it sleeps, where that
// pays.
typedef struct {
    double from_s, until_s;
} Window;

#define WINDOW_OPEN ((Window){0, INFINITY})
#define WINDOW_CLOSED ((Window){INFINITY, INFINITY})

typedef struct {
    uint32_t step, core_limit;
} GroupSetting;

typedef struct {
    double patience;    // the share of the time left that a task's path may use before it counts as urgent
    double slow_limit;  // no task goes to a node this many times slower than the fastest that is open
    double rush_limit;  // the same, for an urgent task
    double idle_weight; // how much it counts that a task keeps a node on for longer
    bool spares_gpus;   // a task without a GPU leaves a core for each GPU that is free
} Manner;

#define MANNER_HASTY ((Manner){0, INFINITY, INFINITY, 0, false})

// Branches that gather into one task can be given a head start over their siblings, so that the narrow part
// of one overlaps the wide part of the next.
typedef struct {
    double most_s; // 0 for plain longest-path order
    uint64_t seed;
} Stagger;

typedef struct {
    Window *windows;        // by node
    GroupSetting *settings; // by group
    Manner manner;
    Stagger stagger;
    uint32_t node_count, group_count;
} Plan;

// Every node is open, at full speed.
void plan_init(Plan *plan, const Pool *pool, uint32_t group_count);
// `plan` is zeroed, or is for the same pool.
void plan_copy(Plan *plan, const Plan *source);
bool plan_equal(const Plan *a, const Plan *b);
void plan_free(Plan *plan);

static inline bool stagger_equal(Stagger a, Stagger b)
{
    return a.most_s == b.most_s && a.seed == b.seed;
}

static inline bool window_is_closed(Window window, double now_s)
{
    return isinf(window.from_s) || window.until_s <= now_s || window.until_s <= window.from_s;
}
