// What Monitor, Analyse and Plan share.
#pragma once

#include "base/containers/heap.h"
#include "control/controller.h"
#include "control/gaps.h"
#include "control/pool.h"
#include "control/runtime/runtimes.h"

#define MOST_PRIORITY 200000 // of a user's; more counts as this

typedef struct {
    uint32_t workflow, task;
} TaskRef;

typedef enum {
    TASK_WAITING,
    TASK_READY,
    TASK_PLACED, // asked for, or running
    TASK_DONE,
    TASK_FAILED,
} TaskPhase;

typedef struct {
    uint32_t unmet;       // parents that are not done
    uint32_t node;        // of its latest attempt, or NO_INDEX
    uint32_t memory_mib;  // raised after it ran out
    uint32_t attempt_at;  // its place in Knowledge.attempts while it is TASK_PLACED
    float seconds;        // that it took without overhead, once done here; else NAN
    float path_s, tail_s; // the longest path from its start, and from its end, as believed
    float lead_s;         // added to its path when it stands in line
    uint16_t attempts, failures;
    bool is_sample; // it goes first, to time its kind
    uint8_t phase;  // a TaskPhase
    uint8_t stage;  // see paths.h
} TaskState;

typedef struct {
    uint32_t running;
    Heap parked; // ready tasks that wait for `running` to fall
} Throttle;

typedef struct {
    const Graph *graph; // NULL once the workflow has finished
    Goal goal;
    int64_t arrived_us;
    TaskState *tasks;
    uint32_t *kinds; // for each of the graph's kinds, its number in Runtimes
    float *features; // by task; for a subflow, the seconds that it took in an earlier run, or 0
    Throttle *throttles;
    uint32_t task_count, done, failed; // joins are left out
    uint32_t active;                   // ready or placed
    uint32_t final_task;               // or NO_INDEX
    bool aborted;
    bool is_frame;                   // all its tasks stand for other workflows
    double work_left_s, path_left_s; // as the last sweep found them
    bool is_guessed;                 // some of its tasks are of a kind that has not been timed
    // Among several workflows; see plan/dues.h.
    struct Stage *stages;                  // of its own work that is left
    int32_t least_priority, most_priority; // of its tasks
    double due_s, due_before_last_s;
    double turn_s;            // sets its place in line
    double spent_before_j;    // by the pool, when it arrived
    double spent_j, billed_j; // its share of the energy so far, and the part of that which is final
    double unbilled_j;        // of its tasks, since then
    double stock_j;           // its share under the stock schedule, as forecast; NAN unless it is to save
    double stock_markup;      // the least that this has been, over its tasks' own energy
    bool is_late, was_late;   // its own deadline has been given up
    bool was_costly;          // its budget has been found out of reach
    uint32_t stake;           // in the latest outlook
    Arena arena;
} Flow;

typedef struct {
    TaskRef ref;
    uint32_t node;    // NO_INDEX for a subflow
    int64_t start_us; // of the request, until the start is seen
    double start_clock_s;
    bool started, overdue;
} Attempt;

// A task that failed in this step, for Analyse.
typedef struct {
    TaskRef ref;
    uint32_t node;
    Outcome outcome;
    double peak_memory_bytes;
} Failure;

// Of the log of tasks' times over the believed ones. A node's recent tasks weigh the most.
typedef struct {
    double sum, count;
} Lateness;

typedef struct {
    // Runs slower than time while the node is crowded or at a lower frequency, so that a task's work can be
    // told.
    double clock_s;
    double model_j; // of the power model, since the last sample
    int64_t settled_us, sampled_us, sample_gap_us;
    int64_t changed_us; // when it entered its state, or last fell idle
    double boot_s;      // as learned
    Lateness lateness;
    int64_t retry_us;  // when a node that refused to go off may be asked again; 0 if it has not refused
    uint32_t refusals; // in a row
    double measured_draw;
    uint32_t failures_in_a_row;
    bool late, silent, shared, overdraws, straggles; // what Analyse has already reported
    bool lost;
    bool avoided;
    bool summoned; // it was woken for a task that nothing else could run, and has not had one yet
    bool scouted;  // it has been woken once for a probe
    bool is_spare; // the plan has had no use for it since `spare_from_us`
    int64_t spare_from_us;
    Gaps gaps;
} NodeRecord;

typedef enum {
    ORDER_ARRIVAL,      // first come, first served
    ORDER_LONGEST_PATH, // needs runtimes to be fitted
} QueueOrder;

// What has happened since the policy last planned.
typedef enum {
    NEWS_TASKS = 1 << 0,
    NEWS_FIRST_TIMING = 1 << 1, // of a kind, or of a kind on a group
    NEWS_NODE_IDLE = 1 << 2,
    NEWS_NODES = 1 << 3, // one came, went, or is not what it was thought to be
    NEWS_SURPRISE = 1 << 4,
} News;

typedef struct {
    ControllerSetup setup;
    int64_t now_us;
    double spent_j;  // by the power model, corrected by the meters
    double billed_j; // the part of that which is shared out for good; see bills.h
    double load;     // the share of the cores that tasks have held lately
    bool stopping;
    VEC(Flow) flows;
    uint32_t admitted, announced, flows_left;
    uint32_t frames; // among those left
    uint32_t oldest; // every workflow before it has finished
    uint32_t task_count, done, failed;

    Pool pool;
    NodeRecord *nodes;
    bool keeps_room;   // nodes went off to fit a blocked task under the cap, so none may boot until it starts
    Lateness lateness; // of all nodes together
    Runtimes runtimes;
    double overhead_s; // the least that any node adds to a task

    QueueOrder order;
    bool takes_samples; // the first tasks of a large kind go first, to time it
    Heap queue;         // ready tasks, with stale entries that queue_first() drops
    VEC(TaskRef) fresh; // ready, and not yet in the queue
    VEC(Attempt) attempts;
    uint32_t unpinned; // attempts that wait in the engine's queue for any node

    VEC(Failure) failures;
    VEC(uint32_t) touched_nodes; // whose state or samples changed in this step
    VEC(uint32_t) idle_flows;    // that may have nothing left to run
    unsigned news;
    int64_t next_review_us;
    int64_t next_retry_us; // the first of the nodes' `retry_us`, or 0
    Heap boot_limits;      // nodes, by the time at which their boot is late

    double end_s, stock_s, stock_j; // see ControllerStatus
    Decisions decisions;
} Knowledge;

void knowledge_init(Knowledge *knowledge, const ControllerSetup *setup);
void knowledge_free(Knowledge *knowledge);
void knowledge_add_flow(Knowledge *knowledge, const Graph *graph, const Goal *goal, const Priors *priors);
void flow_release(Flow *flow);

// Brings a node's clock and modelled energy up to now. It precedes each change to the node's load or state.
void knowledge_settle(Knowledge *knowledge, uint32_t node);
// Notes that a node is wanted, which ends any gap in its use.
void knowledge_want(Knowledge *knowledge, uint32_t node);
// The seconds that an attempt has spent on its work so far.
double attempt_seconds(Knowledge *knowledge, const Attempt *attempt);
double believed_seconds(const Knowledge *knowledge, const Attempt *attempt);
// Counts an attempt that has taken that long for or against its node.
void knowledge_note_lateness(Knowledge *knowledge, const Attempt *attempt, double seconds);
// Fits the runtimes to all that has finished or is running.
void knowledge_fit(Knowledge *knowledge);

static inline double now_s(const Knowledge *knowledge)
{
    return us_to_seconds(knowledge->now_us);
}

static inline Flow *flow_of(const Knowledge *knowledge, TaskRef ref)
{
    return &knowledge->flows.items[ref.workflow];
}

static inline TaskState *state_of(const Knowledge *knowledge, TaskRef ref)
{
    return &flow_of(knowledge, ref)->tasks[ref.task];
}

static inline const TaskNeeds *needs_of(const Knowledge *knowledge, TaskRef ref)
{
    return &flow_of(knowledge, ref)->graph->needs[ref.task];
}

static inline uint32_t kind_of(const Knowledge *knowledge, TaskRef ref)
{
    return flow_of(knowledge, ref)->kinds[needs_of(knowledge, ref)->kind];
}

static inline float feature_of(const Knowledge *knowledge, TaskRef ref)
{
    return flow_of(knowledge, ref)->features[ref.task];
}

static inline double work_of(const Knowledge *knowledge, TaskRef ref)
{
    return runtimes_work(&knowledge->runtimes, kind_of(knowledge, ref), feature_of(knowledge, ref));
}

// What a task that needs no node holds its children up by.
static inline double wait_of(const Knowledge *knowledge, TaskRef ref)
{
    return needs_of(knowledge, ref)->role == ROLE_SUBFLOW ? feature_of(knowledge, ref) : 0;
}

static inline Resources resources_of(const Knowledge *knowledge, TaskRef ref)
{
    const TaskNeeds *needs = needs_of(knowledge, ref);
    return (Resources){needs->cores, needs->gpus, state_of(knowledge, ref)->memory_mib};
}

static inline uint32_t node_of(const Pool *pool, const Host *host)
{
    return (uint32_t)(host - pool->hosts);
}

static inline bool reacts_to(const Knowledge *knowledge, FindingKind kind)
{
    return !(knowledge->setup.ignored >> kind & 1);
}

static inline void call_again_at(Knowledge *knowledge, int64_t time_us)
{
    if (time_us < knowledge->decisions.next_step_us)
        knowledge->decisions.next_step_us = time_us;
}
