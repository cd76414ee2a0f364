// A snapshot of the work that is left and of the pool, with sampled futures for it. Plans are compared on
// these.
#pragma once

#include "control/paths.h"
#include "control/plan/placement.h"

#define NEARLY_ALL 0.9 // of the futures must put a goal out of reach before it counts as that

// Beyond this many tasks, forecasts work on the graph's stages instead.
enum {
    MOST_TASKS_FORECAST = 6000
};

enum {
    MOST_FUTURES = 32
};

typedef struct {
    Demand demand;
    uint32_t kind;
    uint32_t unmet;
    uint32_t first_child, end_child; // in Outlook.children
    uint32_t node;                   // where it is running, or NO_INDEX
    uint32_t throttle;
    uint32_t stake;
    TaskRef ref;
    int64_t key; // its place in line, without a lead
    float path_s;
    float wait_s; // that is left of a join which stands for a subflow
    bool gathers; // it has several parents
    bool is_join;
    bool is_news; // its kind has not been timed, so its end will tell us something
} Job;

typedef struct {
    float *work;    // by job; for one that is running, the seconds that it has left
    float *paces;   // a row of groups for each kind
    double scale;   // of the work that is left, against the believed
    double *speeds; // of one core of each group on that work, against the fastest as believed
    double stock_s, stock_j;
    double deadline_s, budget_j; // infinite where the goal sets none
} Future;

// When a node could take work, if it were told now.
typedef struct {
    double ready_s;
    double boot_s;
    double speed; // of one core, on the work that is left
    bool usable;
    bool doubted; // it has not been timed, and may well be far slower than the first group
} Readiness;

// One of several workflows.
typedef struct {
    double arrived_s, due_s;
    uint32_t workflow;
    bool is_timed;            // it asks for an end, rather than for speed within a budget
    bool is_late;             // `due_s` is later than the workflow asked for
    double spent_j, budget_j; // the second is infinite where the goal sets none
    double turn_s;            // as in Flow
    const Stage *stages;      // the same, if the outlook is staged
} Stake;

typedef struct {
    double start_s; // when the oldest of the workflows arrived
    double now_s, spent_j;
    double standing_watts; // see cluster_standing_watts()
    double floor_watts;    // that the pool draws whatever the plan
    Goal goal;     // the tightest of the workflows', with the deadline counted from the start of the run
    Stake *stakes; // none unless the workflows have goals of their own
    uint32_t stake_count;
    double timed_share; // of their work, that whose goal is a time and so the least energy
    bool open_ended;
    double crowding; // from 0 to 1: how likely it is that later workflows will want the room that is free
    EngineTraits traits;
    const Cluster *cluster;
    Pool pool;
    uint32_t group_count;
    bool has_doubt; // some node is doubted
    Readiness *nodes;
    uint32_t *thrifty_order; // nodes, by joules for the work that is left

    Shape shape;
    Job *jobs; // each after its parents
    uint32_t job_count;
    uint32_t *children;
    size_t edge_count;
    uint32_t *throttle_room;
    uint32_t throttle_count;
    bool has_news; // some job's kind has not been timed
    bool staged;

    Future *futures;
    uint32_t future_count;
    Future believed;
    size_t effort; // that making it took
    Arena arena;
} Outlook;

// Also puts the real pool in the order that placement needs. `future_count` is a power of two.
void outlook_make(Outlook *outlook, Knowledge *knowledge, const Shape *shape, uint32_t future_count);
void outlook_free(Outlook *outlook);

// Gives each job its lead.
void outlook_leads(const Outlook *outlook, Stagger stagger, float *leads_s);
Demand demand_of(const Knowledge *knowledge, TaskRef ref);

// futures.c. `jobs` has the job of each task of each workflow in turn, or NO_INDEX.
void outlook_sample(Outlook *outlook, Knowledge *knowledge, const uint32_t *jobs);
