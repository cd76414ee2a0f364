// Chooses a node for a task. The real dispatcher and the forecasts both use it, so a forecast is of what will
// be done.
#pragma once

#include "control/plan/plan.h"

// A round of dispatch passes over this many tasks that find no node, and then leaves the rest for later.
enum {
    MOST_PASSED_OVER = 6
};

typedef struct {
    Resources needs;
    uint32_t shunned_node; // where it just failed, or NO_INDEX
    const float *paces;    // by group
    float work, tail_s;
} Demand;

// The pool's order keeps each group's nodes together.
typedef struct {
    uint32_t first, end; // positions
    double open_until_s; // the latest release among its nodes that take work now; 0 if none does
} GroupRange;

typedef struct {
    Pool *pool;
    GroupRange *groups;
    uint32_t group_count;
    Manner manner;
    double start_delay_s;
    double target_s;      // a task whose path would end later is urgent
    double path_scale;    // turns believed seconds into those that `target_s` is in
    const Host *reserved; // kept, in this round, for a wide task that was passed over
} Placer;

typedef struct {
    Host *host; // NULL if the task should wait
    double seconds, joules;
    bool urgent;
} Choice;

// To be called when a node opens or closes.
void placer_survey(Placer *placer);
void placer_note_open(Placer *placer, const Host *host);
Choice placer_choose(Placer *placer, const Demand *demand, double now_s);

static inline double host_seconds(const Host *host, double group_seconds, uint32_t cores)
{
    return host->node->task_overhead_s + group_seconds * (host->plain ? host->lag : host_pace(host, cores));
}
