// Several workflows in one run: when each arrives, with what goal, and what becomes of it.
#pragma once

#include "base/arena.h"
#include "model/summary.h"

#define SEVERAL_NAME "several workflows"

typedef struct {
    const char *path;
    const char *history; // a file or a stored run; may be NULL
    double at_s;
    Goal goal; // unstated if the run's own holds
} Arrival;

typedef struct {
    VEC(Arrival) list; // in order of time
    Arena arena;
} Arrivals;

// When a workflow starts. Only --minimise sets more than the first.
typedef struct {
    double at_s;                // from the start of the run
    double delay_s;             // of its deadline, that it is put off by
    double spare_s;             // and that it leaves unused, so as to end while the rate is low
    double length_s;            // that it is given, with a margin; NAN if that is not known
    double rate_now, rate_then; // the means over that length, at once and when it starts
} Start;

// A workflow's part of a run.
typedef struct {
    const char *name;
    Goal goal;
    uint32_t tasks;
    Start start;
    double arrived_s, ended_s; // NAN until then
    RunState state;
    double tasks_j;
    double upkeep_j;         // its share of idling and boots
    double stock_s, stock_j; // its time and share under the stock schedule; NAN where that is not known
    double mark_j;           // `tasks_j` when upkeep was last shared out
} Tenant;

// Between one arrival or end and the next, the workflows that are there share the idling and the boots as
// they do the tasks' energy. What is spent while none is there belongs to none.
typedef struct {
    VEC(Tenant) list;
    VEC(uint32_t) present;
    double upkeep_j; // of the pool, so far
} Tenants;

void arrivals_free(Arrivals *arrivals);
// What the controller is to aim at, from the start on.
Goal goal_from_start(Goal goal, const Start *start);

// Adds one that is yet to arrive. They are numbered in order.
void tenants_add(Tenants *tenants, const char *name, uint32_t tasks, const Goal *goal, Start start);
// Before each of the next two, `tasks_j` is brought up to date for the workflows that are present.
void tenants_arrive(Tenants *tenants, uint32_t number, const Account *pool, double now_s);
void tenants_end(Tenants *tenants, uint32_t number, RunState state, const Account *pool, double now_s);
double tenant_joules(const Tenant *tenant);
bool tenant_meets_goal(const Tenant *tenant);
void tenants_free(Tenants *tenants);
